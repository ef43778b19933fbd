package build

import (
	"cmp"
	"path/filepath"
	"slices"
)

// sharers holds, by the ID of a consumer that is built, the other queues that have its folder.
type sharers map[string][]string

// oncePerFolder keeps the first consumer of each folder, however many links lead there.
func oncePerFolder(consumers []Consumer) (distinct []Consumer, others sharers) {
	others = sharers{}
	firstIn := map[string]string{}
	for _, consumer := range consumers {
		folder, err := filepath.EvalSymlinks(consumer.Dir)
		if err != nil {
			folder = consumer.Dir // the compiler says what is wrong
		}
		folder = cmp.Or(consumer.importPath, folder)
		if first, seen := firstIn[folder]; seen {
			others[first] = append(others[first], consumer.ID)
			continue
		}
		firstIn[folder] = consumer.ID
		distinct = append(distinct, consumer)
	}
	return distinct, others
}

// share gives each queue the binary, or the failure, of the one that was built for it.
func (s sharers) share(binaries map[string]Binary, failures []Failure) {
	for built, others := range s {
		for _, id := range others {
			if binary, ok := binaries[built]; ok {
				binaries[id] = binary
			}
		}
	}
	for i := range failures {
		for _, built := range slices.Clone(failures[i].IDs) {
			failures[i].IDs = append(failures[i].IDs, s[built]...)
		}
	}
}
