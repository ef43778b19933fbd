package worker_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/emulator/broker"
	"github.com/venturequeue/venturequeue/runtime"
)

// newSQSAboutToExpire is a standard queue with a hook and no table, so that a safeguard can write no verdict.
func newSQSAboutToExpire(t *testing.T, messages int) *sqs {
	s := newSQSWithCount(t, "jobs", 1000)
	s.consumer.OnDeadLetter, s.consumer.RetryFor, s.consumer.QueueRetention = "hook", time.Hour, 24*time.Hour
	s.announce = func(context.Context, wire.Message) error {
		return s.each("announce", 1, func(int) error { return nil })[0]
	}
	s.send(t, numbered(messages)...)
	time.Sleep(22 * time.Hour)
	return s
}

func reject(context.Context, string) error { return runtime.Permanent(errors.New("rejected")) }

func TestAMessageWithNoVerdictIsAnnouncedAndGivesBackItsHoldAndItsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const messages = policy.MostAhead + 100 // more than a worker has room for
		s := newSQSAboutToExpire(t, messages)
		s.start(t, runtime.Options{}, reject)
		time.Sleep(time.Minute)
		s.wantCounts(t, broker.Counts{})
		if copied, told := s.count("copy"), s.count("announce"); copied != messages || told != messages {
			t.Errorf("%d were copied and %d announced, want %d", copied, told, messages)
		}
		if extensions := s.count("hide"); extensions > 0 {
			t.Errorf("%d calls extended messages that were gone", extensions)
		}
	})
}

func TestAMessageWithNoVerdictIsNotAnnouncedWhileItCannotBeDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSQSAboutToExpire(t, 1)
		s.setDown(true, "delete")
		s.start(t, runtime.Options{}, reject)
		time.Sleep(time.Minute)
		if copied, told := s.count("copy"), s.count("announce"); copied == 0 || told > 0 {
			t.Errorf("it was copied %d times and announced %d times while it stayed", copied, told)
		}
		s.setDown(false, "delete")
		time.Sleep(time.Hour)
		s.wantCounts(t, broker.Counts{})
		if told := s.count("announce"); told != 1 {
			t.Errorf("it was announced %d times, want once", told)
		}
	})
}
