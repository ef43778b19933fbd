package body

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

// FuzzDecode holds the decoder to encoding/json: it accepts no more, gives the same value,
// refuses only for a reason of its own, and accepts what a sender makes of any value that it gave.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"ID":2,"a_b":"\ud83d\ude00"}`, `{"x":1}`, "null", `{"Any":[9007199254740993,{"a":1e2}],"Quoted":"1.5"}`,
		`{"Pair":[1,2],"Lines":[null,{"sku":"s"}],"ByID":{"1":{}},"Next":{"Single":16777216},"At":"2026-01-02T03:04:05Z"}`,
		sns("Notification", bus(`{"Double":1,"detail":{}}`)), snsPointer(`{"Raw":[],"Big":1,"Bytes":"AA=="}`),
		cloud(`,"data":{"id":1}`), cloud(`,"data_base64":"eyJpZCI6MX0="`),
	} {
		f.Add([]byte(seed))
	}
	shape := ShapeOf[everything]()
	f.Fuzz(func(t *testing.T, data []byte) {
		contents, _ := shape.Unwrap(data, nil, fetchFromPointer)
		data = trimMark(contents.Data)
		got, err := Decode[everything](shape, data)
		if err != nil {
			if _, explained := errors.AsType[*flaw](err); !explained && json.Valid(data) {
				t.Fatalf("Decode(%q) fails with %v", data, err)
			}
			return
		}
		longNumbers := shape.check(data, false).longNumbers
		var want everything
		if err := json.Unmarshal(data, &want); !json.Valid(data) || !longNumbers && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("Decode(%q) = %+v; encoding/json gives %+v, %v", data, got, want, err)
		}
		if text, _, err := Encode(&got); err == nil {
			if again, err := Decode[everything](shape, []byte(text)); err != nil || write(again) != text {
				t.Fatalf("%s decodes to %s, %v", text, write(again), err)
			}
		}
	})
}

// BenchmarkDecode sets the checks beside encoding/json alone, on a body like that of test/bench.
func BenchmarkDecode(b *testing.B) {
	type sample struct {
		OrderID  string   `json:"orderId"`
		UserID   string   `json:"userId"`
		Email    string   `json:"email"`
		Status   string   `json:"status"`
		Cents    int      `json:"cents"`
		Currency string   `json:"currency"`
		SKUs     []string `json:"skus"`
		Note     string   `json:"note"`
	}
	data := []byte(write(sample{"0a0ab23e-4861-5447-82b7-e8094ff3e332", "user-1234567", "someone@example.com", "placed",
		12999, "EUR", []string{"SKU-00017", "SKU-00342"}, "Leave the parcel with the neighbour at number 12."}))
	b.Run("checked", func(b *testing.B) {
		shape := ShapeOf[sample]()
		for b.Loop() {
			if _, err := Decode[sample](shape, data); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("encoding/json", func(b *testing.B) {
		for b.Loop() {
			if err := json.Unmarshal(data, new(sample)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// FuzzSentBodiesArriveAsTheyWere holds the sender's test for the mark to what a consumer does, also behind SNS.
func FuzzSentBodiesArriveAsTheyWere(f *testing.F) {
	for _, seed := range []string{
		`{"id":1}`, sns("Notification", "{}"), bus("{}"), cloud(`,"data":{}`), "\uFEFF\uFEFF" + bus("{}"),
		`{"Service":"Amazon S3","Event":"s3:TestEvent"}`, "\uFEFF" + wire.Pointer{Bucket: "b", Key: "k"}.Body(),
	} {
		f.Add(seed)
	}
	shape := ShapeOf[json.RawMessage]()
	f.Fuzz(func(t *testing.T, text string) {
		if wire.CheckText(text) != nil || NeedsLiteralMark([]byte(text)) {
			return
		}
		for _, delivered := range []string{text, sns("Notification", text)} {
			got, err := shape.Unwrap([]byte(delivered), nil, nil)
			if err != nil || got.IsS3Test || !bytes.Equal(trimMark(got.Data), trimMark([]byte(text))) {
				t.Fatalf("%q has no mark, and arrives as %+v, %v", text, got, err)
			}
		}
	})
}
