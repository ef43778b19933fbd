// Package awsclient makes a process's AWS configuration and SQS client on first use,
// so that a consumer which never calls AWS pays nothing for them at cold start.
package awsclient

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
)

// mostConnections keeps a bulk handler's thousands of messages, which call AWS all at once, within Lambda's
// 1,024 file descriptors. All may stay idle: with the SDK's ten, most calls of a burst would open a new TLS connection.
const mostConnections = 256

// mostIdle is for all hosts together, so that bursts to one service after another do not add up to that limit.
const mostIdle = 2 * mostConnections

// Lazy holds a value that is made on first use. A failure is not kept, so that one
// cancelled context cannot break a process for good.
type Lazy[T any] struct {
	mu    sync.Mutex
	made  bool
	value T
}

// Get returns the value, made by create if need be.
func (l *Lazy[T]) Get(create func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made {
		value, err := create()
		if err != nil {
			return value, err
		}
		l.value, l.made = value, true
	}
	return l.value, nil
}

var (
	sharedConfig Lazy[aws.Config]
	sharedSQS    Lazy[*sqs.Client]
)

// Config returns the standard AWS configuration, or vq dev's under VENTURE_LOCAL.
func Config(ctx context.Context) (aws.Config, error) {
	return sharedConfig.Get(func() (aws.Config, error) {
		if endpoint := backend.OfProcess().Endpoint; endpoint != "" {
			return LocalConfig(endpoint), nil
		}
		return loadConfig(ctx)
	})
}

func loadConfig(ctx context.Context) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(HTTPClient()))
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	// Each service's client would otherwise copy it, and have mostIdle connections of its own.
	cfg.HTTPClient = cfg.HTTPClient.(*awshttp.BuildableClient).Freeze()
	return cfg, nil
}

// LocalAppID is the AppID of a client that LocalConfig has pointed at vq dev.
const LocalAppID = "vq-dev"

// LocalConfig reaches only endpoint. It reads no profile and no credentials.
func LocalConfig(endpoint string) aws.Config {
	return aws.Config{
		AppID:        LocalAppID,
		Region:       envvar.LocalRegion,
		BaseEndpoint: &endpoint,
		HTTPClient:   HTTPClient(),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "local", SecretAccessKey: "local"}, nil
		}),
	}
}

// Shared returns the client in held, which newClient makes from Config on first use.
func Shared[Client, Option any](ctx context.Context, held *Lazy[Client], newClient func(aws.Config, ...Option) Client, options ...Option) (Client, error) {
	return held.Get(func() (client Client, err error) {
		cfg, err := Config(ctx)
		if err == nil {
			cfg.HTTPClient = inOneWrite{cfg.HTTPClient}
			client = newClient(cfg, options...)
		}
		return client, err
	})
}

// SQS returns the process's SQS client.
func SQS(ctx context.Context) (*sqs.Client, error) {
	return Shared(ctx, &sharedSQS, sqs.NewFromConfig)
}

// HTTPClient keeps enough connections open for calls that are made together.
func HTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.MaxIdleConnsPerHost, transport.MaxConnsPerHost = mostConnections, mostConnections
		transport.WriteBufferSize = writeBuffer
		transport.MaxIdleConns = mostIdle
	})
}
