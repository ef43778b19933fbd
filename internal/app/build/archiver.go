package build

import "fmt"

// archiverPackage comes with package constructs, so every app that imports that has its source.
const archiverPackage = "github.com/venturequeue/venturequeue/internal/operate/archiver/lambda"

// Archiver is the archiver's main package, at the versions of the module that dir is in. Its ID is no queue's.
func Archiver(dir string) Consumer {
	return Consumer{ID: "the archiver", Dir: dir, importPath: archiverPackage}
}

func archiverError(dir, output string) error {
	return fmt.Errorf("the archiver, which saves dead letters before they expire, does not build in %s; "+
		"run the app from its own module, and run go mod tidy there (then go mod vendor, if you vendor):\n%s", dir, output)
}
