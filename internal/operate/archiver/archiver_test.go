package archiver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/schedule"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/internal/emulator/localaws"
	"github.com/venturequeue/venturequeue/internal/operate/archiver"
	"github.com/venturequeue/venturequeue/internal/operate/dlq"
	"github.com/venturequeue/venturequeue/internal/testenv/localawstest"
)

func TestALetterIsArchivedWithinThreeDaysOfItsExpiryAndLookedAtOnceADay(t *testing.T) {
	bothTypes(t, func(a *account) {
		a.fill(a.dead, 1, 1)
		a.pass(11*day - time.Hour)
		a.want(0, 1, 0)
		if looks := a.peek(a.dead)[0].ReceiveCount; looks != 11 {
			a.Errorf("%d looks in 11 days", looks)
		}
		a.pass(day + time.Hour)
		a.want(0, 0, 1)
		if held := a.run().Held; held != 1 {
			a.Errorf("the run reports %d letters held", held)
		}
	})
}

func TestOnlyAFIFOGroupIsTakenWhole(t *testing.T) {
	bothTypes(t, func(a *account) {
		a.fill(a.dead, 3, 1)
		time.Sleep(11*day + time.Minute)
		a.fill(a.dead, 50, 2)
		a.run()
		if a.queue == fifo {
			a.want(0, 25, 28)
		} else {
			a.want(0, 50, 3)
		}
	})
}

func TestALetterComesBackAsItWas(t *testing.T) {
	bothTypes(t, func(a *account) {
		const data = "\xff\x00 not text"
		var crowded wire.Attributes
		for i := range quota.Attributes {
			crowded = append(crowded, wire.Text(fmt.Sprint("a", i), "v"))
		}
		origin := wire.Origin{ID: "first-id", SentAt: time.Now().Add(-time.Hour), ReceiveCount: 7}
		var ids []string
		for _, message := range []wire.Message{
			a.large("a key/with+odd?characters", data),
			{Body: "<\u202e\r\n\"é>", GroupID: "../a+b/%41", TraceHeader: "Root=1-5759e988-bd862e3fe1be46a994272793", Attributes: wire.Attributes{
				{Name: "bytes", Type: "Binary.gz", Value: "\x00\xfe"}, {Name: "n", Type: wire.NumberType, Value: "12"},
			}},
			{Body: strings.Repeat("x", quota.MessageBytes), GroupID: "full"},
			{Body: "ten attributes", GroupID: "crowded", Attributes: crowded},
		} {
			ids = append(ids, a.put(a.dead, message.AsDeadLetter("it broke", origin)))
		}
		byBody := func() map[string]wire.Message {
			messages := map[string]wire.Message{}
			for _, m := range a.peek(a.dead) {
				m.DeduplicationID = ""
				m.Attributes = slices.SortedFunc(slices.Values(m.Attributes), func(x, y wire.Attribute) int { return strings.Compare(x.Name, y.Name) })
				messages[m.Body] = m.Message
			}
			return messages
		}
		before := byBody()
		time.Sleep(12 * day)
		a.run()
		time.Sleep(48 * day)
		a.want(0, 0, 4)

		if done := a.restore(); !reflect.DeepEqual(done, dlq.Restoration{Restored: 4}) {
			a.Errorf("restore: %+v", done)
		}
		a.want(0, 4, 0)
		for body, message := range byBody() {
			if !reflect.DeepEqual(message, before[body]) {
				a.Errorf("%.30q came back with %+v, and had %+v", body, message.Attributes, before[body].Attributes)
			}
		}
		if got, err := localawstest.Object(a.Server, payloadBucket, "a key/with+odd?characters"); string(got) != data {
			a.Errorf("the payload is %q, %v", got, err)
		}
		if has, _ := a.folder().Payloads(a.Context()); has(ids[0]) {
			a.Error("the archive still has the payload")
		}
	})
}

func TestALetterThatSQSMovedKeepsItsID(t *testing.T) {
	simulate(t, standard, func(a *account) {
		a.serve(a.queue, naming.RoleQueue, broker.Settings{Retention: quota.MaxRetention, DeadLetterQueue: a.dead, MaxReceiveCount: 1})
		a.traffic.Polled = true
		id := a.put(a.queue, wire.Message{Body: "old"})
		time.Sleep(13*day + 20*time.Hour)
		a.fill(a.dead, 1, 1)
		a.run()
		for range 2 { // it arrives just after the day's look, with four hours left
			_, err := a.Receive(a.Context(), a.queue, localaws.ReceiveOptions{})
			a.must(err)
		}
		a.pass(6 * time.Hour)
		a.want(0, 1, 1)
		a.restore()
		letter, err := a.vq().Find(a.Context(), id)
		if err != nil || time.Since(letter.SentAt) < 14*day {
			a.Errorf("found %+v, %v", letter, err)
		}
	})
}

func TestAFailedFireKeepsItsPayload(t *testing.T) {
	simulate(t, standard, func(a *account) {
		a.serve(a.dead, naming.RoleFailedFires, broker.Settings{Retention: quota.MaxRetention})
		input, err := json.Marshal(map[string]any{
			"QueueUrl": localaws.QueueURL(endpoint, a.queue), "MessageBody": a.large("fire", "big").Body,
			"MessageAttributes": map[string]any{wire.PayloadSizeAttribute: map[string]string{"DataType": "Number", "StringValue": "3"}},
		})
		a.must(err)
		a.put(a.dead, schedule.FailedFire(string(input), time.Now(), "AccessDenied", "no"))
		time.Sleep(12 * day)
		a.run()
		time.Sleep(30 * day)
		fires := a.vq()
		fires.FailedFires = true
		_, err = fires.Restore(a.Context())
		a.must(err)
		letter, err := fires.Find(a.Context(), a.peek(a.dead)[0].ID)
		data, _ := localawstest.Object(a.Server, payloadBucket, "fire")
		if err != nil || letter.Reason != "AccessDenied: no" || string(data) != "big" {
			a.Errorf("found %+v, %v, with the payload %q", letter, err, data)
		}
	})
}

func TestAnUnreadablePayloadIsTriedAgainUntilTheLastDay(t *testing.T) {
	simulate(t, fifo, func(a *account) {
		a.fill(a.dead, 1, 1)
		id := a.put(a.dead, a.large("locked", "data"))
		a.fill(a.dead, 1, 1)
		p := a.process()
		p.before = func(r *http.Request) *http.Response {
			if r.Header.Get("X-Amz-Copy-Source") != "" {
				return denied()
			}
			return nil
		}
		for _, step := range []struct {
			wait time.Duration
			dead int
			says string
		}{{12 * day, 2, "copy its large payload"}, {time.Hour, 2, "copy its large payload"}, {day, 0, "archived without its large payload"}} {
			time.Sleep(step.wait)
			a.log.Reset()
			if report := a.runIn(a.Context(), p); report.Failures != 1 || !strings.Contains(a.log.String(), step.says) || len(a.peek(a.dead)) != step.dead {
				a.Errorf("%+v with %d left; want %d, and %q in %s", report, len(a.peek(a.dead)), step.dead, step.says, &a.log)
			}
		}
		if done := a.restore(); !reflect.DeepEqual(done, dlq.Restoration{Restored: 3, PointerOnly: []string{id}}) {
			a.Errorf("restore: %+v", done)
		}
	})
}

func TestALetterStaysUntilS3HasIt(t *testing.T) {
	bothTypes(t, func(a *account) {
		a.fill(a.dead, 5, 1)
		refused := a.peek(a.dead)[2]
		time.Sleep(12 * day)
		p := a.process()
		p.before = func(r *http.Request) *http.Response {
			if strings.Contains(r.URL.Path, refused.ID) {
				return denied()
			}
			return nil
		}
		report := a.runIn(a.Context(), p)
		if left := a.bodies(a.dead); report.Failures != 1 || left[0] != refused.Body || len(left) != map[string]int{standard: 1, fifo: 3}[a.queue] {
			a.Errorf("%+v, and %q are left", report, left)
		}
		a.pass(time.Hour)
		a.want(0, 0, 5)
	})
}

func TestOnlyTheQueuesOwnBucketIsReadAndAGonePayloadIsAFailure(t *testing.T) {
	simulate(t, standard, func(a *account) {
		a.PutBucket("private", 0)
		a.must(a.PutObject("private", "key", []byte("secret")))
		var ids []string
		for _, bucket := range []string{"private", payloadBucket} {
			ids = append(ids, a.put(a.dead, wire.Message{Body: wire.Pointer{Bucket: bucket, Key: "key"}.Body(), Attributes: wire.Attributes{wire.PayloadSize(6)}}))
		}
		time.Sleep(12 * day)
		report := a.runIn(a.Context(), a.process())
		a.want(0, 0, 2)
		if has, _ := a.folder().Payloads(a.Context()); has(ids[0]) || report.Failures != 1 || !strings.Contains(a.log.String(), ids[1]) {
			a.Errorf("copied the other bucket's object: %v; %+v; %s", has(ids[0]), report, &a.log)
		}
	})
}

func TestObjectsAreEncryptedWithTheQueuesKey(t *testing.T) {
	simulate(t, fifo, func(a *account) {
		a.must(a.SetTags(a.dead, map[string]string{naming.ArchiveKeyTag: "the-key"}))
		a.put(a.dead, a.large("old", "data"))
		time.Sleep(12 * day)
		p, writes := a.process(), make(chan string, 10)
		p.before = func(r *http.Request) *http.Response {
			if r.Method == http.MethodPut && strings.HasPrefix(r.URL.Path, "/"+archiveBucket+"/"+a.dead) {
				writes <- r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id")
			}
			return nil
		}
		a.runIn(a.Context(), p)
		a.put(a.dead, a.large("new", "data"))
		letters, err := a.letters(p)
		a.must(err)
		_, err = letters.Restore(a.Context())
		a.must(err)
		if len(writes) != 4 {
			a.Errorf("%d writes, want two letters and two payloads", len(writes))
		}
		for range len(writes) {
			if key := <-writes; key != "the-key" {
				a.Errorf("a write has the key %q", key)
			}
		}
	})
}

func TestAWaitingMessageIsMovedInTheLastFifthOfAnyRetention(t *testing.T) {
	for _, days := range []time.Duration{1, 4, 14} {
		bothTypes(t, func(a *account) {
			retention := days * day
			a.serve(a.queue, naming.RoleQueue, broker.Settings{Retention: retention, DeadLetterQueue: a.dead, MaxReceiveCount: 1000})
			id := a.put(a.queue, wire.Message{Body: "g0/", GroupID: "g0"})
			a.fill(a.queue, 14, 1)
			a.pass(retention*4/5 - time.Hour)
			a.want(15, 0, 0)
			if receives := a.peek(a.queue)[0].ReceiveCount; receives != 1 {
				a.Errorf("%d receives were spent on a message that was not due", receives)
			}
			a.fill(a.queue, 4, 2)
			a.pass(3 * time.Hour)
			if a.queue == fifo {
				a.want(2, 17, 0)
			} else {
				a.want(4, 15, 0)
			}
			a.wantInOrder(a.dead)
			if letter, err := a.vq().Find(a.Context(), id); letter.Reason != dlq.RescueReason {
				a.Errorf("found %+v, %v", letter, err)
			}
		})
	}
}

func TestWhenAQueuesOwnMessagesAreLookedAt(t *testing.T) {
	young, old := new(time.Hour), new(retention*4/5)
	for name, tc := range map[string]struct {
		queue       string
		traffic     archiver.Traffic
		paused      string
		maxReceives int
		looks       int // in a fifth of retention
	}{
		"consumed":                                {standard, archiver.Traffic{Polled: true, OldestAge: young}, "", 1000, 0},
		"paused":                                  {standard, archiver.Traffic{Polled: true, OldestAge: young}, "true", 1000, 1},
		"no consumer":                             {standard, archiver.Traffic{OldestAge: young}, "", 1000, 1},
		"no metrics":                              {fifo, archiver.Traffic{}, "", 1000, 1},
		"old, so once in each twentieth":          {standard, archiver.Traffic{Polled: true, OldestAge: old}, "", 1000, 4},
		"paused FIFO, whose age is whole":         {fifo, archiver.Traffic{OldestAge: young}, "true", 1000, 0},
		"paused, with too few receives to hide":   {standard, archiver.Traffic{OldestAge: young}, "true", 2, 0},
		"paused, with enough receives to be left": {standard, archiver.Traffic{OldestAge: young}, "true", 3, 1},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, tc.queue, func(a *account) {
				a.serve(a.queue, naming.RoleQueue, broker.Settings{Retention: retention, DeadLetterQueue: a.dead, MaxReceiveCount: tc.maxReceives})
				a.must(a.SetTags(a.queue, map[string]string{wire.PauseTag: tc.paused}))
				a.traffic = tc.traffic
				a.fill(a.queue, 1, 1)
				a.pass(retention / 5)
				a.want(1, 0, 0)
				if looks := a.peek(a.queue)[0].ReceiveCount; looks != tc.looks {
					a.Errorf("%d looks, want %d", looks, tc.looks)
				}
			})
		})
	}
}

func TestHiddenMessagesAreLookedForAgain(t *testing.T) {
	bothTypes(t, func(a *account) {
		hide := func(queue string) {
			_, err := a.Receive(a.Context(), queue, localaws.ReceiveOptions{Visibility: new(30 * time.Minute)})
			a.must(err)
		}
		a.fill(a.dead, 1, 1)
		time.Sleep(10 * day)
		a.fill(a.queue, 1, 1)
		time.Sleep(3*day + 12*time.Hour)
		for _, queue := range []string{a.queue, a.dead} {
			hide(queue)
			a.put(queue, wire.Message{Body: "young", GroupID: "other"})
		}
		a.pass(12 * time.Hour)
		a.want(1, 2, 1)
	})
}

func TestOtherQueuesAreLeftAloneAndOneFailureStopsNothing(t *testing.T) {
	simulate(t, standard, func(a *account) {
		others := map[string]map[string]string{
			"untagged": nil,
			"theirs":   {naming.ArchiverTag: "another-stack", naming.ArchiveRoleTag: string(naming.RoleDeadLetters)},
			"no-role":  {naming.ArchiverTag: stack},
		}
		for name, tags := range others {
			a.must(a.PutQueue(name, broker.Settings{Retention: quota.MaxRetention}))
			a.must(a.SetTags(name, tags))
			a.fill(name, 1, 1)
		}
		a.fill(a.dead, 1, 1)
		time.Sleep(12 * day)
		if report := a.runIn(a.Context(), a.process()); report.Failures != 1 || !strings.Contains(a.log.String(), "no-role") {
			a.Errorf("%+v; %s", report, &a.log)
		}
		a.want(0, 0, 1)
		for name := range others {
			if left := a.peek(name); len(left) != 1 || left[0].ReceiveCount != 0 {
				a.Errorf("%s was touched: %+v", name, left)
			}
		}
	})
}

func TestARunThatMeetsItsTimeoutIsFinishedByTheNext(t *testing.T) {
	bothTypes(t, func(a *account) {
		a.fill(a.dead, 600, 3)
		time.Sleep(8*day + 12*time.Hour)
		a.fill(a.queue, 5, 1)
		time.Sleep(3*day + 12*time.Hour)
		const timeout = 24 * time.Second
		slow, began := a.process(), time.Now()
		slow.latency = 400 * time.Millisecond
		ctx, cancel := context.WithTimeout(a.Context(), timeout)
		defer cancel()
		report := a.runIn(ctx, slow)
		left := len(a.peek(a.dead))
		if time.Since(began) > timeout || report.Failures == 0 || report.Moved[a.dead] == 0 || left <= 5 || len(a.peek(a.queue)) > 0 {
			a.Errorf("after %s, with %d left: %+v; %s", time.Since(began), left, report, &a.log)
		}
		if !strings.Contains(a.log.String(), "ran out of time") {
			a.Errorf("the log says %s", &a.log)
		}
		time.Sleep(archiver.Every)
		a.run()
		if left := len(a.peek(a.dead)); left > 5 {
			a.Errorf("the next run left %d", left)
		}
		a.restore()
		a.want(0, 605, 0)
		a.wantInOrder(a.dead)
	})
}

func TestALookThatEndsEarlyIsRepeated(t *testing.T) {
	simulate(t, fifo, func(a *account) {
		a.fill(a.dead, 100, 3)
		time.Sleep(12 * day)
		crawling := a.process()
		crawling.latency = 20 * time.Second // receipts lapse, and the look takes the repeats for the end
		a.runIn(a.Context(), crawling)
		time.Sleep(archiver.Every)
		a.run()
		a.want(0, 0, 100)
	})
}

func TestOldLettersAreReachedBehindMoreThanSQSWillShow(t *testing.T) {
	if testing.Short() {
		t.Skip("its 120,000 letters take a minute under the race detector")
	}
	simulate(t, standard, func(a *account) {
		a.serve(a.queue, naming.RoleQueue, broker.Settings{Retention: quota.MaxRetention, DeadLetterQueue: a.dead, MaxReceiveCount: 1})
		id := a.put(a.queue, wire.Message{Body: "old"})
		time.Sleep(12 * day)
		a.fill(a.dead, quota.InFlight+10, 1)
		for range 2 {
			_, err := a.Receive(a.Context(), a.queue, localaws.ReceiveOptions{})
			a.must(err)
		}
		a.run()
		for _, left := range a.peek(a.dead) {
			if left.ID == id {
				a.Error("the old letter is still in the queue")
			}
		}
		a.want(0, 99_999, quota.InFlight+11-99_999)
	})
}

func TestARunThatFindsNoQueueIsAFailure(t *testing.T) {
	simulate(t, standard, func(a *account) {
		for _, name := range []string{a.queue, a.dead} {
			a.must(a.SetTags(name, map[string]string{naming.ArchiverTag: ""}))
		}
		if report := a.runIn(a.Context(), a.process()); report.Failures != 1 || !strings.Contains(a.log.String(), naming.ArchiverTag) {
			a.Errorf("%+v; %s", report, &a.log)
		}
	})
}
