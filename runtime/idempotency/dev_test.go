package idempotency_test

import (
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/devstore"
	"github.com/venturequeue/venturequeue/internal/emulator/localstore"
	"github.com/venturequeue/venturequeue/runtime/idempotency"
	"github.com/venturequeue/venturequeue/runtime/idempotency/storetest"
)

func TestTheStoreOfVQDevKeepsTheContract(t *testing.T) {
	for _, ahead := range []time.Duration{0, 72 * time.Hour} {
		server := httptest.NewServer(localstore.New(func() time.Time { return time.Now().Add(ahead) }))
		defer server.Close()
		if err := storetest.Check(t.Context(), idempotency.NewDevStore(devstore.Client{Endpoint: server.URL})); err != nil {
			t.Errorf("with the clock %s ahead: %v", ahead, err)
		}
	}
}

func TestAClaimInVQDevLastsAsLongAsItsProcess(t *testing.T) {
	var ahead time.Duration
	shared := localstore.New(func() time.Time { return time.Now().Add(ahead) })
	store := idempotency.NewDevStore(shared)
	claimOf := func(owner string) idempotency.Claim {
		return idempotency.Claim{Key: "k", Owner: owner, LeaseUntil: time.Now().Add(time.Hour), ExpiresAt: time.Now().Add(48 * time.Hour)}
	}
	wantOwner := func(claimant, want string) {
		t.Helper()
		if record, err := store.Claim(t.Context(), claimOf(claimant)); err != nil || record.Owner != want {
			t.Fatalf("the claim of %s gave %+v, %v; want the owner %s", claimant, record, err, want)
		}
	}
	wantOwner("a", "a")
	ahead += 2 * time.Hour
	shared.EndHolds(os.Getpid() + 1)
	wantOwner("b", "a")
	shared.EndHolds(os.Getpid())
	wantOwner("b", "b")

	if err := store.Complete(t.Context(), claimOf("b"), nil); err != nil {
		t.Fatal(err)
	}
	shared.EndHolds(os.Getpid())
	ahead += 47 * time.Hour
	wantOwner("c", "b")
	ahead += time.Hour
	wantOwner("c", "c")
}

// vq dev --state keeps these, so every later release must read them.
func TestTheStoredFormatOfVQDev(t *testing.T) { synctest.Test(t, checkTheStoredFormatOfVQDev) }

func checkTheStoredFormatOfVQDev(t *testing.T) {
	shared := localstore.New(time.Now)
	store, claim := idempotency.NewDevStore(shared), idempotency.Claim{Key: "q#1", Owner: "o", BodyHash: "h", ExpiresAt: time.Now().Add(time.Hour)}
	_, err := store.Claim(t.Context(), claim)
	var got string
	err = errors.Join(err, store.Complete(t.Context(), claim, json.RawMessage(`{"n":1}`)),
		shared.Update(t.Context(), "idempotency/q#1", func(_ time.Time, r devstore.Record) (devstore.Record, error) {
			got = string(r.Value)
			return r, nil
		}))
	if want := `{"status":"COMPLETED","owner":"o","result":{"n":1},"bodyHash":"h","completedAt":"2000-01-01T00:00:00Z"}`; err != nil || got != want {
		t.Errorf("stored %s, %v; want %s", got, err, want)
	}
}
