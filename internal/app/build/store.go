package build

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	binaryName = "bootstrap"
	sourceFile = "source" // holds the path of the consumer that a shelf belongs to

	// keptVersions leaves another process time to use a binary that this one has replaced.
	// It is also how many sets of linker flags an app can take turns with, and link none again.
	keptVersions = 4
	keptUnused   = 14 * 24 * time.Hour
)

// store keeps binaries as {dir}/{shelf}/{hash}-{linker flags' hash}/bootstrap, with a shelf for each consumer
// folder and target. A version appears by one rename and is never written to again.
type store struct {
	dir    string
	target Target
}

func openStore(options Options) store {
	dir := options.Dir
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			cache = os.TempDir()
		}
		dir = filepath.Join(cache, "venturequeue", "build")
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return store{dir: dir, target: options.Target.orHost()}
}

func (s store) scratch() (string, error) {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return "", fmt.Errorf("cannot make the folder for built consumers: %w", err)
	}
	return os.MkdirTemp(s.dir, "scratch-")
}

func (s store) shelf(consumer Consumer) string {
	sum := sha256.Sum256(fmt.Append(nil, consumer.Dir+consumer.importPath, s.target.Build.Tags))
	return filepath.Join(s.dir, fmt.Sprintf("consumer-%x-%s-%s", sum[:8], s.target.OS, s.target.Arch))
}

func (s store) binaryIn(version string) string {
	return filepath.Join(version, s.target.executable(binaryName))
}

// ldflagsSuffix ends a version's name. Linker flags get no shelf of their own, since they may hold each commit's id.
func (s store) ldflagsSuffix() string {
	return fmt.Sprintf("-%.4x", sha256.Sum256([]byte(s.target.Build.LDFlags)))
}

// restore puts at path the consumer's last binary with these linker flags. Without it the build only takes longer.
func (s store) restore(consumer Consumer, path string) {
	kept := versions(s.shelf(consumer))
	last := slices.IndexFunc(kept, func(version string) bool { return strings.HasSuffix(version, s.ldflagsSuffix()) })
	if last >= 0 && linkOrCopy(s.binaryIn(kept[last]), path) != nil {
		_ = os.Remove(path)
	}
}

func (s store) keep(consumer Consumer, built string) (Binary, error) {
	shelf := s.shelf(consumer)
	hash, err := s.hashOf(built, shelf)
	if err != nil {
		return Binary{}, err
	}
	version := filepath.Join(shelf, hash+s.ldflagsSuffix())
	binary := Binary{Path: s.binaryIn(version), Hash: hash}
	if !exists(binary.Path) {
		if err := s.publish(consumer, built, version); err != nil {
			return Binary{}, err
		}
	}
	now := time.Now()
	_ = os.Chtimes(version, now, now) // these times only order the trimming
	_ = os.Chtimes(shelf, now, now)
	if kept := versions(shelf); len(kept) > keptVersions {
		for _, old := range kept[keptVersions:] {
			_ = os.RemoveAll(old)
		}
	}
	return binary, nil
}

// hashOf does not read a binary that go build left alone: that is still a link to the version which its hash names.
func (s store) hashOf(built, shelf string) (string, error) {
	for _, version := range versions(shelf) {
		if sameFile(built, s.binaryIn(version)) {
			return strings.TrimSuffix(filepath.Base(version), s.ldflagsSuffix()), nil
		}
	}
	return fingerprint(built)
}

func (s store) publish(consumer Consumer, built, version string) error {
	shelf, draft := filepath.Dir(version), built+".version"
	_ = os.Remove(version) // succeeds only if a cache cleaner left it empty
	err := errors.Join(
		os.MkdirAll(shelf, 0o755),
		os.WriteFile(filepath.Join(shelf, sourceFile), []byte(consumer.Dir), 0o644),
		os.Mkdir(draft, 0o755),
		os.Chmod(built, 0o755), // whatever the umask, Lambda's own user must be able to run it
		os.Rename(built, s.binaryIn(draft)),
	)
	if err != nil {
		return err
	}
	if err := os.Rename(draft, version); err != nil && !exists(s.binaryIn(version)) {
		return err // else another process has just published the same bytes
	}
	return nil
}

// trim removes the shelves of consumers that are gone or long unused, and what killed builds left.
func (s store) trim() {
	for _, dir := range versions(s.dir) {
		name := filepath.Base(dir)
		isShelf, _ := filepath.Match("consumer-*-*-*", name)
		isScratch, _ := filepath.Match("scratch-*", name)
		if !isShelf && !isScratch {
			continue
		}
		source, _ := os.ReadFile(filepath.Join(dir, sourceFile))
		info, err := os.Stat(dir)
		if isShelf && len(source) > 0 && !exists(string(source)) || err == nil && time.Since(info.ModTime()) > keptUnused {
			_ = os.RemoveAll(dir)
		}
	}
}

// versions returns the folders in dir, the most recently used first.
func versions(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	paths := make([]string, len(folders))
	for i, folder := range folders {
		paths[i] = filepath.Join(dir, folder.Name())
	}
	return paths
}

// fingerprint hashes the whole binary. Its build id would be quicker to read, but -ldflags can blank that.
func fingerprint(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
