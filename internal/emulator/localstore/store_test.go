package localstore

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/devstore"
)

var start = time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)

// inBothForms runs test on a Store and on a Client of one. skip moves the store's clock.
func inBothForms(t *testing.T, test func(t *testing.T, u devstore.Updater, skip func(time.Duration))) {
	for _, form := range []string{"store", "client"} {
		t.Run(form, func(t *testing.T) {
			var skipped atomic.Int64
			store := New(func() time.Time { return start.Add(time.Duration(skipped.Load())) })
			var u devstore.Updater = store
			if form == "client" {
				server := httptest.NewServer(store)
				defer server.Close()
				u = devstore.Client{Endpoint: server.URL}
			}
			test(t, u, func(d time.Duration) { skipped.Add(int64(d)) })
		})
	}
}

func appendX(now time.Time, old devstore.Record) (devstore.Record, error) {
	return devstore.Record{Value: []byte(string(old.Value) + "x"), Expires: now.Add(time.Hour)}, nil
}

func update(t *testing.T, u devstore.Updater, key string, change devstore.Change) {
	t.Helper()
	if err := u.Update(t.Context(), key, change); err != nil {
		t.Error(err)
	}
}

func wantValue(t *testing.T, u devstore.Updater, key, want string) {
	t.Helper()
	update(t, u, key, func(_ time.Time, old devstore.Record) (devstore.Record, error) {
		if string(old.Value) != want {
			t.Errorf("%s holds %q, want %q", key, old.Value, want)
		}
		return old, nil
	})
}

func TestRacingUpdatesLoseNothing(t *testing.T) {
	inBothForms(t, func(t *testing.T, u devstore.Updater, _ func(time.Duration)) {
		var racers sync.WaitGroup
		for range 20 {
			racers.Go(func() { update(t, u, "a", appendX) })
		}
		racers.Wait()
		wantValue(t, u, "a", strings.Repeat("x", 20))
		wantValue(t, u, "b", "")
	})
}

func TestARecordExpiresByTheStoresClock(t *testing.T) {
	inBothForms(t, func(t *testing.T, u devstore.Updater, skip func(time.Duration)) {
		update(t, u, "a", appendX)
		skip(time.Hour - 1)
		wantValue(t, u, "a", "x")
		skip(1)
		wantValue(t, u, "a", "")
	})
}

func TestAFailedChangeKeepsTheRecordAndAZeroOneDeletesIt(t *testing.T) {
	inBothForms(t, func(t *testing.T, u devstore.Updater, _ func(time.Duration)) {
		update(t, u, "a", appendX)
		refused := errors.New("refused")
		if err := u.Update(t.Context(), "a", func(time.Time, devstore.Record) (devstore.Record, error) { return devstore.Record{}, refused }); !errors.Is(err, refused) {
			t.Errorf("Update = %v, want the change's error", err)
		}
		wantValue(t, u, "a", "x")
		update(t, u, "a", func(time.Time, devstore.Record) (devstore.Record, error) { return devstore.Record{}, nil })
		wantValue(t, u, "a", "")
	})
}

func TestAHeldRecordOutlastsSkippedTime(t *testing.T) {
	inBothForms(t, func(t *testing.T, u devstore.Updater, skip func(time.Duration)) {
		update(t, u, "a", func(now time.Time, _ devstore.Record) (devstore.Record, error) {
			return devstore.Record{Value: []byte("x"), Expires: now.Add(time.Minute), Holder: 7}, nil
		})
		skip(time.Hour)
		wantValue(t, u, "a", "x")
	})
}

func TestExpiredRecordsDoNotPileUp(t *testing.T) {
	now := start
	store := New(func() time.Time { return now })
	for i := range 1000 {
		now = now.Add(time.Minute)
		update(t, store, strconv.Itoa(i), appendX)
	}
	if kept := len(store.records); kept > 120 {
		t.Errorf("%d records are kept, of which 60 are live", kept)
	}
}

func TestAClientReportsAServerThatHasNoStore(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	if err := (devstore.Client{Endpoint: server.URL}).Update(t.Context(), "a", appendX); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("Update = %v, want the status", err)
	}
}

// The saved record is a stored format, in the folder of vq dev --state.
func TestARecordThatOutlivesItsHolderSaysWhenThatEnded(t *testing.T) {
	now := start
	running := New(func() time.Time { return now })
	running.Restore(nil)
	update(t, running, "a", func(now time.Time, _ devstore.Record) (devstore.Record, error) {
		return devstore.Record{Value: []byte("x"), Expires: now.Add(time.Hour), Holder: 7, Outlives: true}, nil
	})
	wantSaved := func(store *Store, want string) map[string]*devstore.Record {
		t.Helper()
		saved := map[string]*devstore.Record{}
		store.Save(saved)
		if got, _ := json.Marshal(saved["a"]); string(got) != want {
			t.Errorf("it is saved as %s, want %s", got, want)
		}
		return saved
	}
	saved := wantSaved(running, `{"value":"eA==","expires":"2040-01-01T01:00:00Z","holder":7,"outlives":true}`)

	now = now.Add(time.Minute)
	restarted := New(func() time.Time { return now })
	restarted.Restore(saved)
	running.EndHolds(7)
	for _, store := range []*Store{running, restarted} {
		wantSaved(store, `{"value":"eA==","expires":"2040-01-01T01:00:00Z","holderEnded":"2040-01-01T00:01:00Z"}`)
	}
}
