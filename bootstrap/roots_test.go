package bootstrap

import (
	"testing"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
)

func TestWhichConsumersGetReadyForAWS(t *testing.T) {
	for _, tc := range []struct {
		settings     envvar.Consumer
		environ      []string
		byMiddleware bool
		want         bool
	}{
		{settings: envvar.Consumer{Table: "t"}},
		{settings: envvar.Consumer{IdempotencyTable: "t"}, want: true},
		{settings: envvar.Consumer{LimitsTable: "t"}, want: true},
		{settings: envvar.Consumer{JobTable: "t"}, want: true},
		{byMiddleware: true, want: true},
		{environ: []string{envvar.QueueVariable("emails") + "=url"}, want: true},
	} {
		awsclient.CallsExpected.Store(tc.byMiddleware)
		if got := willCallAWS(tc.settings, tc.environ); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}
