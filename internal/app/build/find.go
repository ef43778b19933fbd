// Package build finds consumers by folder and compiles them, for constructs and vq dev
// alike. It runs the go command directly: no shell, no Docker and no CDK.
package build

import (
	"cmp"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/venturequeue/venturequeue/intents"
)

// consumerFolders hold one folder a queue, below the app's folder. The first match wins.
var consumerFolders = []string{"queues", filepath.Join("src", "queues")}

// Consumer is a queue's main package.
type Consumer struct {
	ID  string // the queue's
	Dir string // absolute

	importPath string // of a main package that is not in Dir, but in a module that Dir's requires
}

// name is what go build calls the binary, among others.
func (c Consumer) name() string { return filepath.Base(cmp.Or(c.importPath, c.Dir)) }

// NotFoundError means that none of the folders tried holds Go files.
type NotFoundError struct {
	ID    string
	Tried []string
}

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("queue %q: no consumer found, tried %s; put its main package there, name its folder in Entry, "+
		"or set ExternalConsumer if something else polls the queue", e.ID, strings.Join(e.Tried, " and "))
}

// Root returns the nearest folder at or above dir that holds cdk.json, else the nearest
// that holds go.mod, else dir itself.
func Root(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for _, marker := range []string{"cdk.json", "go.mod"} {
		if root, found := nearest(dir, marker); found {
			return root, nil
		}
	}
	return dir, nil
}

// Abs makes path absolute. A relative path starts at the Root of the working directory,
// so that a test in a subfolder and the cdk command agree on it.
func Abs(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	root, err := Root(".")
	return filepath.Join(root, path), err
}

func nearest(dir, marker string) (string, bool) {
	for {
		if info, err := os.Stat(filepath.Join(dir, marker)); err == nil && !info.IsDir() {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// Folders returns the folders that hold consumers with no Entry, whether or not they exist.
func Folders(appDir string) []string {
	folders := make([]string, len(consumerFolders))
	for i, folder := range consumerFolders {
		folders[i] = filepath.Join(appDir, folder)
	}
	return folders
}

// Of returns the queue's consumer: at its Entry, or else in appDir/queues/{id} or appDir/src/queues/{id}.
// If there is none, the error is a *NotFoundError.
func Of(appDir string, queue intents.Queue) (Consumer, error) {
	return first(queue.ID, Places(appDir, queue))
}

// Places returns the folders that Of looks in, whether or not they exist.
func Places(appDir string, queue intents.Queue) (places []string) {
	if filepath.IsAbs(queue.Entry) {
		return []string{folderOf(filepath.Clean(queue.Entry))}
	}
	if queue.Entry != "" {
		return []string{folderOf(filepath.Join(appDir, queue.Entry))}
	}
	for _, folder := range Folders(appDir) {
		places = append(places, filepath.Join(folder, queue.ID))
	}
	return places
}

// At returns the consumer at entry, which is a main package's folder or one of its files.
func At(entry, id string) (Consumer, error) {
	return first(id, []string{folderOf(entry)})
}

func folderOf(entry string) string {
	if info, err := os.Stat(entry); err == nil && !info.IsDir() {
		return filepath.Dir(entry)
	}
	return entry
}

func first(id string, candidates []string) (Consumer, error) {
	missing := &NotFoundError{ID: id}
	var notMain error
	for _, candidate := range candidates {
		dir, err := filepath.Abs(candidate)
		if err != nil {
			return Consumer{}, err
		}
		switch names := packageNames(dir); {
		case len(names) == 0:
			missing.Tried = append(missing.Tried, dir)
		case slices.Contains(names, "main"), slices.Contains(names, unparsed):
			return Consumer{ID: id, Dir: dir}, nil
		case notMain == nil:
			notMain = fmt.Errorf("queue %q: %s", id, describeNotMain(dir, names[0]))
		}
	}
	if notMain != nil {
		return Consumer{}, notMain
	}
	return Consumer{}, missing
}

func describeNotMain(dir, name string) string {
	return fmt.Sprintf("%s holds package %s; a consumer must be package main, with a func main that calls bootstrap.Start", dir, name)
}

// Strays returns the folders that hold a main package where consumers live,
// and that belong to none of the queues, by name or as an Entry.
func Strays(appDir string, queues []intents.Queue) []string {
	var ids, used, strays []string
	for _, queue := range queues {
		ids, used = append(ids, queue.ID), append(used, Places(appDir, queue)...)
	}
	for _, folder := range Folders(appDir) {
		entries, _ := os.ReadDir(folder) // an app need not have both folders
		for _, entry := range entries {
			dir := filepath.Join(folder, entry.Name())
			isUsed := slices.Contains(ids, entry.Name()) || slices.ContainsFunc(used, func(place string) bool { return sameFile(place, dir) })
			if !isUsed && !ignoredByGo(entry.Name()) && slices.Contains(packageNames(dir), "main") {
				strays = append(strays, dir)
			}
		}
	}
	return strays
}

// unparsed stands for the package of a file that does not parse. The compiler says why.
const unparsed = ""

// packageNames returns the package clause of each Go file in dir, tests aside.
func packageNames(dir string) []string {
	entries, _ := os.ReadDir(dir) // what cannot be listed holds no package
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || ignoredByGo(name) || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.PackageClauseOnly)
		if err != nil {
			names = append(names, unparsed)
			continue
		}
		names = append(names, file.Name.Name)
	}
	return names
}

func ignoredByGo(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || name == "testdata"
}
