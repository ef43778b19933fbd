// Package archive keeps letters in S3, one object each, so that they outlive SQS's 14 days.
package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/venturequeue/venturequeue/internal/awsio/awsclient"
	"github.com/venturequeue/venturequeue/internal/base/termtext"
	"github.com/venturequeue/venturequeue/internal/contract/naming"
	"github.com/venturequeue/venturequeue/internal/contract/wire"
	"github.com/venturequeue/venturequeue/internal/operate/records"
)

// MostCounted is where counting stops, since it takes a call for each thousand letters.
const MostCounted = 10_000

// keysPerCall is the most that S3 lists or deletes at once.
const keysPerCall = 1000

var (
	// ErrGone marks an object that S3 does not have.
	ErrGone = errors.New("it has expired or was deleted")
	// ErrDamaged marks an object that has a letter's key and holds no letter.
	ErrDamaged = errors.New("it holds no letter")
	// ErrNoBucket marks a payload that cannot be returned.
	ErrNoBucket = errors.New("the bucket that it points to is gone")
)

// Folder is the part of the archive's bucket that holds the letters of one SQS queue.
type Folder struct {
	S3            *s3.Client
	Bucket, Queue string
	// KeyARN, if set, is the KMS key for new objects.
	KeyARN string
}

// URL is the folder as the AWS CLI names it.
func (f Folder) URL() string { return "s3://" + f.Bucket + "/" + naming.ArchivePrefix(f.Queue) }

func (f Folder) object(path string) *string { return new(naming.ArchivePrefix(f.Queue) + path) }

// Put stores a letter. It may be repeated.
func (f Folder) Put(ctx context.Context, key Key, record records.Record) error {
	line, err := termtext.JSON(record)
	if err != nil {
		return err
	}
	input := &s3.PutObjectInput{Bucket: &f.Bucket, Key: f.object(key.path()), Body: bytes.NewReader(line), ContentType: new("application/json")}
	if f.KeyARN != "" {
		input.ServerSideEncryption, input.SSEKMSKeyId, input.BucketKeyEnabled = types.ServerSideEncryptionAwsKms, &f.KeyARN, new(true)
	}
	_, err = f.S3.PutObject(ctx, input)
	return err
}

// Get reads a letter, and the message in it.
func (f Folder) Get(ctx context.Context, key Key) (record records.Record, message wire.Message, err error) {
	object, err := f.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &f.Bucket, Key: f.object(key.path())})
	if err != nil {
		return record, message, markGone(err)
	}
	defer object.Body.Close()
	line, err := io.ReadAll(object.Body)
	if err != nil {
		return record, message, err
	}
	err = json.Unmarshal(line, &record)
	if err == nil {
		message, err = record.Message()
	}
	if err != nil {
		return record, message, fmt.Errorf("%s%s: %w: %w", f.URL(), key.path(), ErrDamaged, err)
	}
	return record, message, nil
}

// Delete deletes letters, and leaves their payloads.
func (f Folder) Delete(ctx context.Context, keys []Key) error {
	return deleteEach(ctx, f, keys, Key.path)
}

// KeepPayload copies a large payload into the folder, as that of the letter with this id.
func (f Folder) KeepPayload(ctx context.Context, id string, from wire.Pointer) error {
	input := copyInput(from, wire.Pointer{Bucket: f.Bucket, Key: *f.object(payloadPath(id))})
	if f.KeyARN != "" {
		input.ServerSideEncryption, input.SSEKMSKeyId, input.BucketKeyEnabled = types.ServerSideEncryptionAwsKms, &f.KeyARN, new(true)
	}
	_, err := f.S3.CopyObject(ctx, input)
	return markGone(err)
}

// ReturnPayload copies a letter's payload back to where the letter points.
func (f Folder) ReturnPayload(ctx context.Context, id string, to wire.Pointer) error {
	_, err := f.S3.CopyObject(ctx, copyInput(wire.Pointer{Bucket: f.Bucket, Key: *f.object(payloadPath(id))}, to))
	if awsclient.ErrorCode(err) == "NoSuchBucket" {
		return fmt.Errorf("%w: %s; its large payload is %s%s", ErrNoBucket, to.Bucket, f.URL(), payloadPath(id))
	}
	return markGone(err)
}

// DeletePayloads deletes the folder's copies of the payloads of the letters with these ids.
func (f Folder) DeletePayloads(ctx context.Context, ids []string) error {
	return deleteEach(ctx, f, ids, payloadPath)
}

// Payloads returns a test of whether the folder held a letter's payload when it was called.
func (f Folder) Payloads(ctx context.Context) (has func(id string) bool, err error) {
	held := map[string]bool{}
	for path, err := range f.list(ctx, payloads, keysPerCall) {
		if err != nil {
			return nil, err
		}
		held[path] = true
	}
	return func(id string) bool { return held[payloadPath(id)] }, nil
}

// Keys returns the first most letters, each FIFO group together and in order.
func (f Folder) Keys(ctx context.Context, most int) ([]Key, error) { return f.keys(ctx, letters, most) }

// AllKeys is Keys with no bound.
func (f Folder) AllKeys(ctx context.Context) ([]Key, error) { return f.Keys(ctx, math.MaxInt) }

// Count counts the letters, up to MostCounted.
func (f Folder) Count(ctx context.Context) (int, error) {
	keys, err := f.Keys(ctx, MostCounted)
	return len(keys), err
}

// FirstOf returns the earliest letter of a FIFO group, or of any group if that is "".
func (f Folder) FirstOf(ctx context.Context, group string) (first Key, found bool, err error) {
	keys, err := f.keys(ctx, groupPath(group), 1)
	if len(keys) == 0 {
		return Key{}, false, err
	}
	return keys[0], true, nil
}

func (f Folder) keys(ctx context.Context, under string, most int) (keys []Key, err error) {
	for path, err := range f.list(ctx, under, min(most, keysPerCall)) {
		if err != nil {
			return nil, err
		}
		if key, isLetter := parseKey(path); isLetter {
			keys = append(keys, key)
		}
		if len(keys) == most {
			break
		}
	}
	return keys, nil
}

func (f Folder) list(ctx context.Context, under string, perCall int) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		pages := s3.NewListObjectsV2Paginator(f.S3, &s3.ListObjectsV2Input{Bucket: &f.Bucket, Prefix: f.object(under), MaxKeys: new(int32(perCall))})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield("", err)
				return
			}
			for _, object := range page.Contents {
				if !yield(strings.TrimPrefix(aws.ToString(object.Key), naming.ArchivePrefix(f.Queue)), nil) {
					return
				}
			}
		}
	}
}

func deleteEach[Name any](ctx context.Context, f Folder, names []Name, pathOf func(Name) string) error {
	for some := range slices.Chunk(names, keysPerCall) {
		objects := make([]types.ObjectIdentifier, len(some))
		for i, name := range some {
			objects[i].Key = f.object(pathOf(name))
		}
		answer, err := f.S3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &f.Bucket, Delete: &types.Delete{Objects: objects, Quiet: new(true)}})
		if err != nil {
			return err
		}
		if len(answer.Errors) > 0 {
			first := answer.Errors[0]
			refusal := &smithy.GenericAPIError{Code: aws.ToString(first.Code), Message: aws.ToString(first.Message)}
			return fmt.Errorf("delete s3://%s/%s: %w", f.Bucket, aws.ToString(first.Key), refusal)
		}
	}
	return nil
}

// copyInput leaves an object's tags behind, since copying them needs more permissions.
func copyInput(from, to wire.Pointer) *s3.CopyObjectInput {
	return &s3.CopyObjectInput{
		Bucket: &to.Bucket, Key: &to.Key, CopySource: new(from.Bucket + "/" + escape(from.Key)), TaggingDirective: types.TaggingDirectiveReplace,
	}
}

func markGone(err error) error {
	if code := awsclient.ErrorCode(err); code == "NoSuchKey" || code == "KeyTooLongError" {
		return ErrGone
	}
	return err
}

// Folders returns each folder that holds an object, also that of a queue which is gone.
func Folders(ctx context.Context, client *s3.Client, bucket string) (folders []Folder, err error) {
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, common := range page.CommonPrefixes {
			folders = append(folders, Folder{S3: client, Bucket: bucket, Queue: strings.TrimSuffix(aws.ToString(common.Prefix), "/")})
		}
	}
	return folders, nil
}

// FoldersWithLetters is Folders without those that hold only notes. A bucket that is gone has none.
func FoldersWithLetters(ctx context.Context, client *s3.Client, bucket string) (holding []Folder, err error) {
	folders, err := Folders(ctx, client, bucket)
	if awsclient.ErrorCode(err) == "NoSuchBucket" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		_, holdsAny, err := folder.FirstOf(ctx, "")
		if err != nil {
			return nil, err
		}
		if holdsAny {
			holding = append(holding, folder)
		}
	}
	return holding, nil
}
