package awsclient

import (
	"bytes"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// writeBuffer holds a batch of small messages, and is the most that fits one TLS record.
const writeBuffer = 16 << 10

// inOneWrite has a small request leave in one packet. net/http cannot tell that the SDK's body
// is in memory, so it would send the headers ahead of it.
type inOneWrite struct{ aws.HTTPClient }

func (c inOneWrite) Do(request *http.Request) (*http.Response, error) {
	if request.ContentLength > 0 && request.ContentLength < writeBuffer {
		body := make([]byte, request.ContentLength)
		if _, err := io.ReadFull(request.Body, body); err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	return c.HTTPClient.Do(request)
}
