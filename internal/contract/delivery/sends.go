package delivery

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// The errors of sending by which a delivery's ending is judged. Package queue exports them.
var (
	ErrInvalidSend  = errors.New("the message is invalid")
	ErrSendHeldBack = errors.New("held back, since an earlier message of its group failed")
)

// invalidSend reads as its cause.
type invalidSend struct{ error }

func (e invalidSend) Unwrap() error      { return e.error }
func (invalidSend) Is(target error) bool { return target == ErrInvalidSend }

// InvalidSend makes err match ErrInvalidSend. It returns nil for nil.
func InvalidSend(err error) error {
	if err == nil {
		return nil
	}
	return invalidSend{err}
}

// IsOnlyInvalidSends reports whether err consists of invalid sends, and of sends held back behind them.
// One such error cannot be Marked itself: joined with a timeout, it would speak for both.
func IsOnlyInvalidSends(err error) bool {
	return errors.Is(err, ErrInvalidSend) && hasNoOtherCause(err)
}

//nolint:errorlint // each step of the tree is judged by itself
func hasNoOtherCause(err error) bool {
	switch wrapper := err.(type) {
	case invalidSend:
		return true
	case interface{ Unwrap() error }:
		return hasNoOtherCause(wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range wrapper.Unwrap() {
			if !hasNoOtherCause(cause) {
				return false
			}
		}
		return true
	}
	return err == ErrInvalidSend || err == ErrSendHeldBack
}

// Digest identifies a message and its destination.
type Digest = [sha256.Size]byte

// HashParts writes each part after its length, so that no two lists read alike. Stored ids are made from it, so it may not change.
func HashParts(hash io.Writer, parts ...string) {
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:", len(part)) // a hash takes all
		_, _ = io.WriteString(hash, part)
	}
}

// Sends numbers the equal messages of one attempt, so that each has a stamp of its own. The zero value is ready.
type Sends struct {
	mu sync.Mutex
	// now has the numbers of each repeatable message, and before had them at Begin.
	now, before map[Digest]numbers
}

// numbers are those that one message has been given.
type numbers struct {
	given int
	// freed are those of sends that failed, in rising order.
	freed []int
}

// Next returns the lowest number that no equal message has. So however its sends fail and are
// tried again, an attempt that sends n equal messages uses the first n numbers.
func (s *Sends) Next(message Digest) (number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.now == nil {
		s.now = map[Digest]numbers{}
	}
	n := s.now[message]
	if len(n.freed) > 0 {
		number, n.freed = n.freed[0], n.freed[1:]
	} else {
		number = n.given
		n.given++
	}
	s.now[message] = n
	return number
}

// GiveBack frees the number of a send that failed, so that the caller's next try repeats it.
func (s *Sends) GiveBack(message Digest, number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.now[message]
	at, isFree := slices.BinarySearch(n.freed, number)
	if isFree || number >= n.given { // the send outlived its attempt
		return
	}
	n.freed = slices.Insert(n.freed, at, number)
	s.now[message] = n
}

// Begin is called before the first attempt. What middleware has sent by then keeps its numbers.
func (s *Sends) Begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = copyOf(s.now)
}

// Restart has the next attempt number its messages as the first did.
func (s *Sends) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = copyOf(s.before)
}

func copyOf(all map[Digest]numbers) map[Digest]numbers {
	copied := maps.Clone(all)
	for message, n := range copied {
		copied[message] = numbers{n.given, slices.Clone(n.freed)}
	}
	return copied
}
