package awsclient

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

type countedConn struct {
	net.Conn
	writes *atomic.Int32
}

func (c countedConn) Write(data []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(data)
}

func TestASmallRequestLeavesInOneWriteAndAnyArrivesWhole(t *testing.T) {
	arrived := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- string(body)
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	var writes atomic.Int32
	config := LocalConfig(server.URL)
	config.HTTPClient = config.HTTPClient.(*awshttp.BuildableClient).WithTransportOptions(func(transport *http.Transport) {
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return countedConn{conn, &writes}, err
		}
	})
	sharedConfig = Lazy[aws.Config]{made: true, value: config}
	t.Cleanup(func() { sharedConfig = Lazy[aws.Config]{} })
	client, err := Shared(t.Context(), new(Lazy[*sqs.Client]), sqs.NewFromConfig)
	if err != nil {
		t.Fatal(err)
	}
	for size, inOne := range map[int]bool{8 << 10: true, 1 << 20: false} {
		writes.Store(0)
		body := strings.Repeat("x", size)
		if _, err := client.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: &server.URL, MessageBody: &body}); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(<-arrived, body) || inOne != (writes.Load() == 1) {
			t.Errorf("%d bytes took %d writes, or were changed", size, writes.Load())
		}
	}
}
