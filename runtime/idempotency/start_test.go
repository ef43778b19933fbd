package idempotency_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/venturequeue/venturequeue/bootstrap"
	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/policy"
	"github.com/venturequeue/venturequeue/runtime"
	"github.com/venturequeue/venturequeue/runtime/idempotency"
)

func handlerWith(middleware ...runtime.Middleware) *runtime.Handler {
	return runtime.Handle(func(context.Context, string) error { return nil }, runtime.Options{Middleware: middleware})
}

// usersOwn hands on a copy of the message.
func usersOwn(next runtime.Func) runtime.Func {
	return func(ctx context.Context, message *runtime.Message) (any, error) {
		copied := *message
		return next(ctx, &copied)
	}
}

func chain(middleware ...runtime.Middleware) runtime.Middleware {
	return func(next runtime.Func) runtime.Func {
		for _, wrap := range slices.Backward(middleware) {
			next = wrap(next)
		}
		return next
	}
}

func TestBadOptionsStopAConsumerAtStart(t *testing.T) {
	for want, options := range map[string]idempotency.Options{
		"TTL is 3.6µs":   {TTL: 3600, Store: idempotency.NewMemoryStore()},
		"TTL is -1h0m0s": {TTL: -time.Hour},
		"Table is empty": {Store: idempotency.NewDynamoDBStore(idempotency.DynamoDBConfig{})},
	} {
		bad := idempotency.Middleware(options)
		for _, middleware := range []runtime.Middleware{bad, chain(usersOwn, bad, usersOwn)} {
			_, err := bootstrap.LambdaHandler(handlerWith(middleware)).Invoke(t.Context(), []byte(`{"Records":[]}`))
			expectError(t, err, want)
		}
	}
}

func TestOnlyAConsumerWhoseKeysAreInDynamoDBLoadsTLSRootsAtStart(t *testing.T) {
	withStore := func(store idempotency.Store) []runtime.Middleware {
		return []runtime.Middleware{idempotency.Middleware(idempotency.Options{Store: store})}
	}
	for name, tc := range map[string]struct {
		middleware []runtime.Middleware
		want       bool
	}{
		"no middleware":     {nil, false},
		"in memory":         {withStore(idempotency.NewMemoryStore()), false},
		"the queue's table": {withStore(nil), true},
		"another table":     {withStore(idempotency.NewDynamoDBStore(idempotency.DynamoDBConfig{Table: "keys"})), true},
	} {
		awsclient.CallsExpected.Store(false)
		bootstrap.LambdaHandler(handlerWith(tc.middleware...))
		if got := awsclient.CallsExpected.Load(); got != tc.want {
			t.Errorf("%s: calls are expected: %v", name, got)
		}
	}
}

func TestAMiddlewaresOwnPanicAtStartIsNotHidden(t *testing.T) {
	defer func() {
		if thrown := recover(); thrown != "the user's" {
			t.Errorf("recovered %v", thrown)
		}
	}()
	handlerWith(func(runtime.Func) runtime.Func { panic("the user's") })
}

// A stack of an earlier release names no table unless the queue sets Idempotency.
func TestWithNoTableMessagesWait(t *testing.T) {
	var handler counter
	err := (<-start(within(t.Context(), &delivery.Delivery{}), process(nil, handler.handle))).err
	expectError(t, err, "deploy the stack with this release")
	expectEnding(t, err, policy.Outage)
	handler.expect(t, 0)
}
