package idempotency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/delivery"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
)

// Options tune the middleware. The zero value works.
type Options struct {
	// Store keeps the records. Nil means the queue's own table, which vq dev and runtimetest stand in for.
	Store Store
	// Key says which messages are the same. Nil means the id that a VentureQueue sender
	// stamps on a message, else the id that SNS or EventBridge gave the event, else the SQS
	// message id. Keys never match across queues.
	Key KeyFunc
	// IgnoreBody skips a message whose key has completed, whatever its body. Set it where
	// duplicates differ, as by a timestamp. False means that such a message is invalid, unless
	// the two bodies are the same JSON value or the same bytes.
	IgnoreBody bool
	// TTL is how long a completed key is remembered, at least one second. Zero means a day
	// longer than a message can live in the queue and then in its dead-letter queue.
	TTL time.Duration
}

func (o Options) ttl(consumer *envvar.Consumer) time.Duration {
	return cmp.Or(o.TTL, consumer.KeyTTL())
}

func (o Options) check() error {
	var problems []error
	if o.TTL != 0 && o.TTL < time.Second {
		problems = append(problems, fmt.Errorf("idempotency.Options: TTL is %s, allowed 1s or more; "+
			"write a duration such as 24 * time.Hour, or omit it to outlive the queue's messages", o.TTL))
	}
	if table, ok := o.Store.(dynamoStore); ok {
		problems = append(problems, table.check())
	}
	return errors.Join(problems...)
}

func (o Options) callsAWS() bool {
	_, isTable := o.Store.(dynamoStore)
	return isTable || o.Store == nil
}

// undelivered stands for a context that no consumer made, as in a test of the middleware alone.
var undelivered = &delivery.Delivery{Consumer: &envvar.Consumer{}}

// storeFor replaces a DynamoDB table wherever something stands in for one. A Store or a client of
// the user's own is always used.
func (g *guard) storeFor(ctx context.Context, in *delivery.Delivery) (Store, error) {
	store := g.options.Store
	if store == nil {
		store = dynamoStore{DynamoDBConfig: DynamoDBConfig{Table: in.Consumer.Table}, ofQueue: true, queueURL: in.Consumer.QueueURL}
	}
	table, isTable := store.(dynamoStore)
	standIn := backend.From(ctx).Store
	switch {
	case !isTable || table.Client != nil:
		return store, nil
	case in == undelivered:
		return g.memory, nil
	case standIn != nil:
		return devStore{standIn}, nil
	case table.Table == "":
		return nil, errNoTable
	}
	return store, nil
}

var errNoTable = errors.New("idempotency.Middleware needs the queue's table, and no variable names it; " +
	"deploy the stack with this release, give the consumer all of ConsumerEnvironment, or give the middleware a Store")
