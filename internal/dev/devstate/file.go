package devstate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"

	"go.etcd.io/bbolt"
)

const fileName = "vq-state.db"

// The bucket "about" has the format's version, and a seal of all that is in the bucket "state".
// bbolt itself checks no data.
var (
	aboutBucket, stateBucket = []byte("about"), []byte("state")
	versionKey, sealKey      = []byte("version"), []byte("seal")
)

var errLater = errors.New("written by a later version")

func checksum(key, value []byte) uint64 {
	if value == nil {
		return 0
	}
	return uint64(crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value))
}

// seal has the sum of all checksums. It names its transaction, since the file holds earlier seals too.
func seal(tx *bbolt.Tx, sum uint64) []byte { return fmt.Append(nil, tx.ID(), sum) }

func damaged(dir string, cause error) error {
	return fmt.Errorf("the state in %s is damaged (%.200w), and was left as it is; to start afresh, delete %s or give --state another folder",
		dir, cause, filepath.Join(dir, fileName))
}

func unusable(dir string, cause error) error {
	return fmt.Errorf("open the state in %s: %w; give --state a folder on a local disk that you can write to", dir, cause)
}

// readFile returns what the folder holds, which is nothing if it has no file.
func readFile(dir string) (state, error) {
	kept := newState()
	err := kept.load(filepath.Join(dir, fileName))
	switch _, refused := errors.AsType[syscall.Errno](err); {
	case err == nil, errors.Is(err, fs.ErrNotExist):
		return kept, nil
	case errors.Is(err, errLater):
		return kept, fmt.Errorf("the state in %s was %w of vq, and was left as it is; upgrade vq, or give --state another folder", dir, err)
	case refused:
		return kept, unusable(dir, err)
	}
	return kept, damaged(dir, err)
}

func (s *state) load(path string) (err error) {
	// bbolt maps the file into memory and trusts it, so damage shows as a panic or a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errUnreadable
		}
	}()
	if info, err := os.Stat(path); err == nil && info.Size() == 0 { // which bbolt would try to fill
		return errors.New("its file is empty")
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		if err := checkPages(path, tx); err != nil {
			return err
		}
		return s.read(tx)
	})
	return cmp.Or(err, checkHeaders(path, db.Info().PageSize))
}

// checkHeaders wants both of bbolt's meta pages whole. With only one, bbolt goes back a save and says nothing.
func checkHeaders(path string, pageSize int) error {
	const start, summed = 16, 56 // within a page; the sum follows
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	defer opened.Close()
	for page := range 2 {
		header, hash := make([]byte, summed+8), fnv.New64a()
		_, err := opened.ReadAt(header, int64(page*pageSize+start))
		hash.Write(header[:summed])
		if err != nil || hash.Sum64() != binary.NativeEndian.Uint64(header[summed:]) {
			return errors.New("its header is wrong")
		}
	}
	return nil
}

func (s *state) read(tx *bbolt.Tx) error {
	about := tx.Bucket(aboutBucket)
	if about == nil {
		return errors.New("its file is not vq's")
	}
	if stored, err := strconv.Atoi(string(about.Get(versionKey))); err != nil || stored < 1 {
		return errors.New("it has no version")
	} else if stored > version {
		return errLater
	}
	// The sum comes first, since a damaged length would have the decoder ask for gigabytes.
	values, sum := tx.Bucket(stateBucket), uint64(0)
	err := values.ForEach(func(key, value []byte) error {
		sum += checksum(key, value)
		return nil
	})
	if err != nil || !bytes.Equal(about.Get(sealKey), seal(tx, sum)) {
		return errors.New("its checksum is wrong")
	}
	decode := s.decoder()
	return values.ForEach(func(key, value []byte) error { return decode(string(key), value) })
}

type file struct {
	db  *bbolt.DB
	sum uint64
}

// replaceFile puts a new file with all of kept in the place of the old. That gives back the room of
// a drained backlog, and leaves behind any damage to bbolt's own books, which no checksum covers.
func replaceFile(dir string, kept *state) (_ *file, err error) {
	path, options := filepath.Join(dir, fileName), &bbolt.Options{FreelistType: bbolt.FreelistMapType}
	fresh, f := path+".new", &file{}
	_ = os.Remove(fresh) // a kill may have left one
	defer os.Remove(fresh)
	if f.db, err = bbolt.Open(fresh, 0o600, options); err != nil {
		return nil, err
	}
	if err := errors.Join(f.write(kept), f.db.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(fresh, path); err != nil {
		return nil, err
	}
	f.db, err = bbolt.Open(path, 0o600, options)
	return f, err
}

// write stores the changes whole or not at all, and leaves the disk alone if they change nothing.
func (f *file) write(changes *state) error {
	tx, err := f.db.Begin(true)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails after Commit
	about, aboutErr := tx.CreateBucketIfNotExists(aboutBucket)
	values, err := tx.CreateBucketIfNotExists(stateBucket)
	if err := errors.Join(aboutErr, err); err != nil {
		return err
	}
	sum, changed := f.sum, false
	err = changes.encode(func(name string, value []byte) error {
		key := []byte(name)
		old := values.Get(key)
		if bytes.Equal(old, value) {
			return nil
		}
		sum, changed = sum-checksum(key, old)+checksum(key, value), true
		if value == nil {
			return values.Delete(key)
		}
		return values.Put(key, value)
	})
	if err != nil || !changed {
		return err
	}
	if err := errors.Join(about.Put(versionKey, []byte(strconv.Itoa(version))), about.Put(sealKey, seal(tx, sum))); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	f.sum = sum
	return nil
}
