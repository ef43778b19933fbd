package awsclient

import (
	"cmp"
	"crypto/x509"
	"os"
	"strings"
	"sync/atomic"

	"github.com/venturequeue/venturequeue/internal/contract/backend"
)

// CallsExpected is set by a middleware that calls AWS for each message, since no setting shows that.
// Package bootstrap then calls LoadRoots, once it has slowed the collector, which the loading would otherwise start.
var CallsExpected atomic.Bool

// LoadRoots has Go read the system's root certificates now, unless AWS is reached without TLS.
// That is a third of the processor time of a first invocation which calls AWS.
func LoadRoots() {
	endpoint := cmp.Or(backend.OfProcess().Endpoint, os.Getenv("AWS_ENDPOINT_URL"))
	if !strings.HasPrefix(endpoint, "http:") {
		_, _ = x509.SystemCertPool() // Go keeps the outcome, and the first call reports a failure
	}
}
