package sqsevent

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/venturequeue/venturequeue/internal/consume/engine"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
)

const fullRecord = `{"messageId":"m1","receiptHandle":"h1","body":"{\"a\":\"\u00e9\ud83d\ude00\"}\n",
	"attributes":{"ApproximateReceiveCount":"3","SentTimestamp":"1700000000123","MessageGroupId":"g","MessageDeduplicationId":"d",
		"SequenceNumber":"340282366920938463463374607431768211455","AWSTraceHeader":"Root=x","SenderId":null,
		"ApproximateFirstReceiveTimestamp":"1700000000456"},
	"messageAttributes":{
		"text":{"stringValue":"v","binaryValue":null,"stringListValues":[],"dataType":"String"},
		"blob":{"stringValue":null,"binaryValue":"AP8=","dataType":"Binary.custom"},
		"n":{"stringValue":"100","binaryValue":"not base64","dataType":"Number"},
		"nothing":null},
	"eventSource":"aws:sqs","eventSourceARN":"arn:aws:sqs:us-east-1:1:q.fifo","future":{"a":[1]}}`

func batch(records ...string) []byte {
	return []byte(`{"Records":[` + strings.Join(records, ",") + `]}`)
}

func TestAFullRecord(t *testing.T) {
	payload := batch(fullRecord)
	got, err := Decode(payload)
	clear(payload) // aws-lambda-go reuses its buffer
	want := &engine.Record{
		ID: "m1", ReceiveCount: 3, SentAt: time.UnixMilli(1700000000123), SequenceNumber: "340282366920938463463374607431768211455",
		FirstReceivedAt: time.UnixMilli(1700000000456), Receipt: engine.Receipt{QueueARN: "arn:aws:sqs:us-east-1:1:q.fifo", Handle: "h1"},
		Message: wire.Message{
			Body: "{\"a\":\"é😀\"}\n", GroupID: "g", DeduplicationID: "d", TraceHeader: "Root=x",
			Attributes: wire.Attributes{
				wire.Text("text", "v"), {Name: "blob", Type: "Binary.custom", Value: "\x00\xff"}, {Name: "n", Type: "Number", Value: "100"},
			},
		},
	}
	if err != nil || len(got) != 1 || !reflect.DeepEqual(got[0], want) {
		t.Fatalf("Decode() = %+v, %v\nwant %+v", got[0], err, want)
	}
}

func TestOneBadRecordFailsAlone(t *testing.T) {
	for fields, want := range map[string]string{
		`"body":"x","attributes":null,"messageAttributes":null`:                        "",
		`"body":{"pasted":true},"attributes":{"ApproximateReceiveCount":2}`:            "",
		`"body":"x","attributes":{"ApproximateReceiveCount":"many","SentTimestamp":1}`: "",
		`"attributes":{}`:              "no body",
		`"body":null`:                  "no body",
		`"body":"x","attributes":"no"`: "attributes is not a JSON object",
		`"body":"x","messageAttributes":{"a":{"dataType":"Binary","binaryValue":"!"}}`: "not base64",
	} {
		got, err := Decode(batch(fullRecord, `{"messageId":"m2",`+fields+`}`, fullRecord))
		if err != nil || len(got) != 3 || got[0].Problem != nil || got[2].Problem != nil {
			t.Fatalf("%s: the batch gives %v", fields, err)
		}
		if problem := got[1].Problem; (problem == nil) != (want == "") || problem != nil && !strings.Contains(problem.Error(), want) {
			t.Errorf("%s: problem = %v, want %q", fields, problem, want)
		}
	}
}

func TestWhatIsNotABatchIsAnError(t *testing.T) {
	for _, event := range []string{
		``, `{}`, `null`, `[]`, `"text"`, `{"Records":null}`, `{"Records":{}}`, `{"Records":[null]}`, `{"Records":[{"body":"x"}]}`,
		`{"Records":[{"EventSource":"aws:sns","Sns":{"MessageId":"1","Message":"x"}}]}`,
		`{"Records":[{"messageId":"1","body":"x","eventSource":"aws:kinesis"}]}`,
		string(batch(fullRecord)[:100]),
	} {
		if _, err := Decode([]byte(event)); err == nil || !strings.Contains(err.Error(), "not an SQS batch") {
			t.Errorf("Decode(%s) gives %v", event, err)
		}
	}
}

func TestAnswer(t *testing.T) {
	for want, ids := range map[string][]string{
		`{"batchItemFailures":[]}`: nil,
		`{"batchItemFailures":[{"itemIdentifier":"a"},{"itemIdentifier":"\"b"}]}`: {"a", `"b`},
	} {
		if got := string(Answer(ids)); got != want {
			t.Errorf("Answer(%q) = %s, want %s", ids, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(batch(fullRecord), "a body", []byte{0, 255})
	f.Fuzz(func(t *testing.T, payload []byte, body string, blob []byte) {
		records, _ := Decode(payload)
		for _, record := range records {
			if record.ID == "" {
				t.Fatalf("a record of %q could not be reported as failed", payload)
			}
		}

		body, blob = strings.ToValidUTF8(body, "")+".", append(blob, 1)
		event, err := json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{
			MessageId: "m", Body: body, MessageAttributes: map[string]events.SQSMessageAttribute{"b": {DataType: "Binary", BinaryValue: blob}},
		}}})
		if err != nil {
			t.Fatal(err)
		}
		records, err = Decode(event)
		if err != nil || records[0].Body != body || records[0].Attributes.Value("b") != string(blob) {
			t.Fatalf("%s does not come back whole: %v", event, err)
		}
	})
}

func TestEachRecordKeepsItsOwnNamesHoweverManyThereAre(t *testing.T) {
	const distinct = 40
	var records []string
	for i := range 2 * distinct {
		records = append(records, fmt.Sprintf(`{"messageId":"m","body":"b","eventSourceARN":"arn-%d",`+
			`"messageAttributes":{"name-%[1]d":{"dataType":"String.%[1]d","stringValue":"v"}}}`, i%distinct))
	}
	event := []byte(`{"Records":[` + strings.Join(records, ",") + `]}`)
	decoded, err := Decode(event)
	if err != nil || len(decoded) != len(records) {
		t.Fatalf("got %d records, %v", len(decoded), err)
	}
	clear(event)
	for i, record := range decoded {
		got := fmt.Sprint(record.QueueARN, " ", record.Attributes[0].Name, " ", record.Attributes[0].Type)
		if want := fmt.Sprintf("arn-%d name-%[1]d String.%[1]d", i%distinct); got != want {
			t.Errorf("record %d has %s, want %s", i, got, want)
		}
	}
}
