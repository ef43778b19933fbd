// Package defaults_test shows, through vq dev and real consumer processes, that a queue on
// its default settings dead-letters only the message that is at fault.
package defaults_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/quota"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/dev/devevent"
	"github.com/venturequeue/venturequeue/internal/emulator/localaws"
	"github.com/venturequeue/venturequeue/internal/testenv"
	"github.com/venturequeue/venturequeue/test/e2e/defaults/testdata/app/config"
	"github.com/venturequeue/venturequeue/test/e2e/defaults/testdata/app/job"
)

const (
	appDir   = "testdata/app"
	patience = 5 * time.Minute
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

// rig is one vq dev, whose one queue gets one scenario's jobs.
type rig struct {
	*testenv.DevServer
	t       *testing.T
	vq      string
	environ []string
	queue   intents.QueueIntent
	fifo    bool

	sqs               *sqs.Client
	queueURL, deadURL string
	sent              []sentJob
}

type sentJob struct{ name, body, messageID string }

func newRig(t *testing.T, vq string, queue intents.QueueIntent, redeliverAfter time.Duration) *rig {
	t.Helper()
	settings, err := json.Marshal(queue)
	must(t, err)
	r := &rig{t: t, vq: vq, queue: queue, fifo: queue.Type == intents.FIFO, environ: append(os.Environ(), config.QueueVariable+"="+string(settings))}
	r.DevServer = testenv.StartDevCommand(t, r.command("dev", "--port", "0", "--json", "--redeliver-after", redeliverAfter.String()))
	if built := r.AwaitFunc(t, func(e devevent.Event) bool { return e.Kind == devevent.Running || e.Kind == devevent.BuildFailed }); built.Error != "" {
		t.Fatal(built.Error)
	}
	r.environ = testenv.Environ(r.URL, envvar.LocalVariables(r.URL), map[string]string{config.QueueVariable: string(settings)})

	name := "e2e-dev-jobs"
	if r.fifo {
		name += ".fifo"
	}
	r.sqs = sqs.NewFromConfig(awsclient.LocalConfig(r.URL))
	r.queueURL, r.deadURL = localaws.QueueURL(r.URL, name), localaws.QueueURL(r.URL, naming.DeadLetter(name))
	return r
}

func (r *rig) command(args ...string) *exec.Cmd {
	command := exec.Command(r.vq, append(args, "--app", appDir)...)
	command.Env = r.environ
	return command
}

// send sends jobs in tens, so that they are received in tens. On a FIFO queue they are one group.
func (r *rig) send(jobs ...job.Job) {
	r.t.Helper()
	var sent []sentJob
	for _, j := range jobs {
		body, err := json.Marshal(j)
		must(r.t, err)
		sent = append(sent, sentJob{name: j.Name, body: string(body)})
	}
	r.sendBodies(sent...)
}

func (r *rig) sendBodies(jobs ...sentJob) {
	r.t.Helper()
	for batch := range slices.Chunk(jobs, quota.BatchEntries) {
		input := &sqs.SendMessageBatchInput{QueueUrl: &r.queueURL}
		for i, j := range batch {
			entry := types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: &j.body}
			if r.fifo {
				entry.MessageGroupId, entry.MessageDeduplicationId = new("account"), &j.name
			}
			input.Entries = append(input.Entries, entry)
		}
		output, err := r.sqs.SendMessageBatch(r.t.Context(), input)
		must(r.t, err)
		for i := range batch {
			batch[i].messageID = *output.Successful[i].MessageId
		}
		r.sent = append(r.sent, batch...)
	}
}

func (r *rig) job(name string) sentJob {
	return r.sent[slices.IndexFunc(r.sent, func(j sentJob) bool { return j.name == name })]
}

// awaitDelivery waits for a delivery of the job that matches, or that gives it up.
func (r *rig) awaitDelivery(name string, matches func(devevent.Event) bool) {
	r.t.Helper()
	id := r.job(name).messageID
	r.AwaitFunc(r.t, func(e devevent.Event) bool {
		return e.MessageID == id && (e.Kind == devevent.DeadLetter || e.DeadLettered || matches(e))
	})
}

func ageOf(delivery devevent.Event) time.Duration {
	return time.Duration(delivery.AgeSeconds) * time.Second
}

// lastDelivery is for after wantDead.
func (r *rig) lastDelivery(name string) (last devevent.Event) {
	for _, e := range r.All() {
		if e.Kind == devevent.Delivery && e.MessageID == r.job(name).messageID && e.ReceiveCount > last.ReceiveCount {
			last = e
		}
	}
	return last
}

// effects returns when the handler had each job's effect. It is whole after wantDead.
func (r *rig) effects() (names []string, first map[string]time.Time) {
	first = map[string]time.Time{}
	for _, e := range r.All() {
		if name, isEffect := strings.CutPrefix(e.Text, job.EffectPrefix); isEffect && e.Kind == devevent.Output {
			if names = append(names, name); first[name].IsZero() {
				first[name] = e.Time
			}
		}
	}
	return names, first
}

// wantDead waits for the queue to empty, and stops vq dev. Exactly the culprits must be dead,
// each with reason, and every other job must have had its effect: on a FIFO queue in order,
// and not before a culprit ahead of it was given up.
func (r *rig) wantDead(reason string, culprits ...string) {
	r.t.Helper()
	r.awaitEmpty()
	letters := r.deadLetters()
	for _, name := range culprits {
		if _, isDead := letters[r.job(name).body]; isDead { // it may be deleted before its delivery is reported
			r.awaitDelivery(name, func(devevent.Event) bool { return false })
		}
	}
	must(r.t, r.Process.Signal(os.Interrupt))
	r.Await(r.t, devevent.Stopped, "")

	_, firstEffect := r.effects()
	var previous time.Time // when the job before this one left the way
	for _, j := range r.sent {
		letter, isDead := letters[j.body]
		at, hadEffect := firstEffect[j.name]
		switch isCulprit := slices.Contains(culprits, j.name); {
		case isDead != isCulprit || hadEffect == isCulprit:
			r.t.Errorf("%s: dead: %v (%s), had its effect: %v", j.name, isDead, letter.reason, hadEffect)
		case isCulprit && !strings.Contains(letter.reason, reason):
			r.t.Errorf("%s is dead for the reason %q, want %q", j.name, letter.reason, reason)
		case isCulprit:
			previous = letter.at
		case r.fifo && at.Before(previous):
			r.t.Errorf("%s ran %s before the job ahead of it was done", j.name, previous.Sub(at))
		default:
			previous = at
		}
	}
}

func (r *rig) awaitEmpty() {
	r.t.Helper()
	for giveUp := time.Now().Add(patience); ; time.Sleep(250 * time.Millisecond) {
		output, err := r.sqs.GetQueueAttributes(r.t.Context(), &sqs.GetQueueAttributesInput{
			QueueUrl: &r.queueURL, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
		})
		must(r.t, err)
		waiting, hidden := output.Attributes["ApproximateNumberOfMessages"], output.Attributes["ApproximateNumberOfMessagesNotVisible"]
		if waiting == "0" && hidden == "0" {
			return
		}
		if time.Now().After(giveUp) {
			r.t.Fatalf("after %s the queue has %s waiting and %s hidden", patience, waiting, hidden)
		}
	}
}

type deadLetter struct {
	reason string
	at     time.Time
}

// deadLetters returns the first ten by their bodies. A job that is dead beyond those shows by its lack of effect.
func (r *rig) deadLetters() map[string]deadLetter {
	r.t.Helper()
	output, err := r.sqs.ReceiveMessage(r.t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: &r.deadURL, MaxNumberOfMessages: quota.BatchEntries,
		MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})
	must(r.t, err)
	letters := map[string]deadLetter{}
	for _, received := range output.Messages {
		sentAt, err := strconv.ParseInt(received.Attributes["SentTimestamp"], 10, 64)
		must(r.t, err)
		letters[*received.Body] = deadLetter{awsclient.FromMessage(received).Attributes.Value(wire.ReasonAttribute), time.UnixMilli(sentAt)}
	}
	return letters
}

// metric sums an embedded metric over all that the consumer has printed.
func (r *rig) metric(name string) (sum int) {
	for _, e := range r.All() {
		var fields map[string]json.RawMessage
		if e.Kind == devevent.Output && json.Unmarshal([]byte(e.Text), &fields) == nil && fields["_aws"] != nil && fields[name] != nil {
			n, err := strconv.Atoi(string(fields[name]))
			must(r.t, err)
			sum += n
		}
	}
	return sum
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
