package idempotency

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/venturequeue/venturequeue/internal/contract/devstore"
)

// For the tests of the external package, which can import storetest.

const (
	MaxResultBytes = maxResultBytes
	EntryOverhead  = entryOverhead
)

func HashBody(body string) string { return hashBody([]byte(body)) }

func NewMemoryStoreOf(bytes int) Store { return newMemoryStore(bytes) }

func NewDevStore(shared devstore.Updater) Store { return devStore{shared} }

func RecordsIn(store Store) int { return len(store.(*memoryStore).entries) }

// ShareClient replaces the process's own client for one test.
func ShareClient(t *testing.T, config aws.Config) {
	before, client := sharedClient, dynamodb.NewFromConfig(config)
	t.Cleanup(func() { sharedClient = before })
	sharedClient = func(context.Context) (*dynamodb.Client, error) { return client, nil }
}
