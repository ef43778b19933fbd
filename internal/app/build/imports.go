package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Dependencies is what one consumer is built from, the standard library aside. Each list is sorted.
type Dependencies struct {
	// Packages are the import paths of the consumer and of all that it imports, directly or not.
	Packages []string
	// Dirs are the folders of those packages that a user can edit: the ones outside the module cache.
	Dirs []string
	// Files are the other inputs that a user can edit: embedded files, assembly, go.mod files and go.work.
	Files []string

	goFiles []string // the user's own
}

// LinksSecret reports whether the consumer imports runtime/secret, directly or not.
func (d Dependencies) LinksSecret() bool {
	return slices.Contains(d.Packages, "github.com/venturequeue/venturequeue/runtime/secret")
}

// listed is what go list says of one package.
type listed struct {
	ImportPath, Dir                                string
	Standard, DepOnly                              bool
	Imports                                        []string
	GoFiles, EmbedFiles, SFiles, HFiles, SysoFiles []string
	Module                                         *listedModule
}

func (l listed) paths(files []string) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = filepath.Join(l.Dir, file)
	}
	return paths
}

type listedModule struct {
	Main           bool
	Version, GoMod string
	Replace        *listedModule
}

func (m *listedModule) editable() bool {
	return m != nil && (m.Main || m.Replace != nil && m.Replace.Version == "")
}

// Imports returns each consumer's dependencies by queue id. Code that does not compile is no error: it gives
// as much as the go command can tell. A module that cannot be listed is one, and the others' are still returned.
func Imports(ctx context.Context, consumers []Consumer, target Target) (map[string]Dependencies, error) {
	all := map[string]Dependencies{}
	var problems []error
	for _, m := range byModule(consumers) {
		problems = append(problems, m.listInto(ctx, all, target.orHost()))
	}
	return all, errors.Join(problems...)
}

func (m module) listInto(ctx context.Context, all map[string]Dependencies, target Target) error {
	const fields = "-json=ImportPath,Dir,Standard,DepOnly,Imports,GoFiles,EmbedFiles,SFiles,HFiles,SysoFiles,Module"
	settings, err := readGoSettings(ctx, m.dir, target)
	if err != nil {
		return err
	}
	args := slices.Concat(settings.commonFlags(target), []string{"-e", "-deps", fields}, m.patterns())
	output, err := runGo(ctx, m.dir, target.variables(), "list", args...)
	if err != nil {
		return fmt.Errorf("go list in %s: %w", m.dir, err)
	}
	packages := map[string]listed{}
	var roots []listed
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var pkg listed
		if err := decoder.Decode(&pkg); err != nil {
			return fmt.Errorf("go list in %s: %w", m.dir, err)
		}
		if !pkg.Standard {
			packages[pkg.ImportPath] = pkg
		}
		if !pkg.DepOnly {
			roots = append(roots, pkg)
		}
	}
	for _, consumer := range m.consumers {
		all[consumer.ID] = dependenciesOf(consumer, rootOf(consumer, roots), packages, settings.Workspace)
	}
	return nil
}

// rootOf returns the import path of the consumer's own package, or "" if it was not listed.
func rootOf(consumer Consumer, roots []listed) string {
	i := slices.IndexFunc(roots, func(pkg listed) bool { return pkg.Dir == consumer.Dir })
	if i < 0 {
		i = slices.IndexFunc(roots, func(pkg listed) bool { return sameFile(pkg.Dir, consumer.Dir) })
	}
	if i < 0 {
		return ""
	}
	return roots[i].ImportPath
}

func dependenciesOf(consumer Consumer, root string, packages map[string]listed, workspace string) Dependencies {
	found := Dependencies{Dirs: []string{consumer.Dir}}
	if filepath.IsAbs(workspace) {
		found.Files = []string{workspace}
	}
	seen := map[string]bool{}
	for pending := []string{root}; len(pending) > 0; pending = pending[1:] {
		pkg, known := packages[pending[0]]
		if !known || seen[pkg.ImportPath] {
			continue
		}
		seen[pkg.ImportPath] = true
		pending = append(pending, pkg.Imports...)
		found.Packages = append(found.Packages, pkg.ImportPath)
		if !pkg.Module.editable() {
			continue
		}
		found.Dirs = append(found.Dirs, pkg.Dir)
		if !isOurs(pkg.ImportPath) {
			found.goFiles = append(found.goFiles, pkg.paths(pkg.GoFiles)...)
		}
		found.Files = append(found.Files, pkg.Module.GoMod)
		found.Files = append(found.Files, pkg.paths(slices.Concat(pkg.EmbedFiles, pkg.SFiles, pkg.HFiles, pkg.SysoFiles))...)
	}
	found.Packages, found.Dirs, found.Files = sortedSet(found.Packages), sortedSet(found.Dirs), sortedSet(found.Files)
	return found
}

func sortedSet(values []string) []string {
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
