package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cloudwatchtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/venturequeue/venturequeue/internal/awsio/payload"
	"github.com/venturequeue/venturequeue/internal/awsio/send"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/operate/archive"
)

// Archive finds where the archive keeps the old letters of dead, which belongs to source. It is nil
// for a queue with no archive, and for one whose tags the caller may not read, such as another account's.
func (s *Session) Archive(ctx context.Context, source, dead Queue) (*archive.Folder, error) {
	bucket, err := s.tag(ctx, source, naming.ArchiveBucketTag)
	switch {
	case err != nil && !send.IsDenial(err):
		return nil, err
	case bucket == "":
		return nil, nil
	}
	return &archive.Folder{S3: payload.NewClient(s.config), Bucket: bucket, Queue: dead.Name}, nil
}

// IsRescued reports whether an archiver is known to move the queue's own messages before they expire.
func (s *Session) IsRescued(ctx context.Context, queue Queue) bool {
	role, _ := s.tag(ctx, queue, naming.ArchiveRoleTag) // where that cannot be read, a warning of expiry is the safe word
	return naming.ArchiveRole(role) == naming.RoleQueue
}

// FindArchived finds letters to which no queue's tags lead. name is that of the queue which they were in, or their folder's s3:// address.
func (s *Session) FindArchived(ctx context.Context, name string) (archive.Folder, error) {
	buckets, wanted, err := s.bucketsToSearch(ctx, name)
	if err != nil {
		return archive.Folder{}, err
	}
	var found []archive.Folder
	var addresses []string
	for _, bucket := range buckets {
		folders, err := archive.FoldersWithLetters(ctx, payload.NewClient(s.config), bucket)
		if err != nil {
			return archive.Folder{}, err
		}
		for _, folder := range folders {
			addresses = append(addresses, folder.URL())
			if folder.Queue == wanted {
				found = append(found, folder)
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(addresses) == 0:
		return archive.Folder{}, fmt.Errorf("no archive in %s holds letters; check --env, --profile and --region", s.config.Region)
	}
	return archive.Folder{}, fmt.Errorf("%d folders hold letters of %s; give --from one of these: %s", len(found), wanted, strings.Join(addresses, ", "))
}

// bucketsToSearch goes by CloudFormation's own tag, which outlasts the stack.
func (s *Session) bucketsToSearch(ctx context.Context, name string) (buckets []string, queueName string, err error) {
	if address, isAddress := strings.CutPrefix(name, "s3://"); isAddress {
		bucket, folder, _ := strings.Cut(address, "/")
		return []string{bucket}, strings.Trim(folder, "/"), nil
	}
	if s.isLocal() {
		return []string{naming.LocalArchiveBucket}, name, nil
	}
	tagged, err := Tagged(ctx, s.config, "s3", "aws:cloudformation:logical-id", naming.ArchiveBucketID)
	return slices.Sorted(maps.Keys(tagged)), name, err
}

// archiverPatience is three of the archiver's runs.
const archiverPatience = 3 * time.Hour

// addArchive counts the queue's archived letters of each kind, and asks whether its archiver runs.
func (s *Session) addArchive(ctx context.Context, queue Queue, status *Status) error {
	tags, err := s.Tags(ctx, queue)
	if send.IsDenial(err) {
		return nil // as in Archive
	}
	if err != nil || tags[naming.ArchiveBucketTag] == "" {
		return err
	}
	folder := archive.Folder{S3: payload.NewClient(s.config), Bucket: tags[naming.ArchiveBucketTag]}
	var problems []error
	count := func(queueName string) *int {
		if queueName == "" {
			return nil
		}
		folder.Queue = queueName
		held, err := folder.Count(ctx)
		if err != nil {
			problems = append(problems, err)
			return nil
		}
		return &held
	}
	status.Archived = count(naming.Of(queue.DeadLetterARN))
	status.ArchivedFires = count(tags[naming.FailedFiresTag])
	status.ArchivedDeliveries = count(tags[naming.FailedDeliveriesTag])
	holdsAny := queue.Total() > 0 || status.Dead != nil && *status.Dead > 0
	if stack := tags[naming.ArchiverTag]; stack != "" && holdsAny && !s.isLocal() {
		status.ArchiverSilent, err = s.isArchiverSilent(ctx, stack, queue.At)
	}
	return cmp.Or(append(problems, err)...)
}

// isArchiverSilent looks for a metric that each run reports. A retained queue keeps its tags when its stack is gone.
func (s *Session) isArchiverSilent(ctx context.Context, stack string, now time.Time) (bool, error) {
	answer, err := cloudwatch.NewFromConfig(s.config).GetMetricStatistics(ctx, &cloudwatch.GetMetricStatisticsInput{
		Namespace: new(wire.MetricNamespace), MetricName: new(wire.MetricArchiveFailures),
		Dimensions: []cloudwatchtypes.Dimension{{Name: new(wire.ArchiverDimension), Value: &stack}},
		StartTime:  new(now.Add(-archiverPatience)), EndTime: &now, Period: new(int32(archiverPatience.Seconds())),
		Statistics: []cloudwatchtypes.Statistic{cloudwatchtypes.StatisticMaximum},
	})
	return err == nil && len(answer.Datapoints) == 0, err
}
