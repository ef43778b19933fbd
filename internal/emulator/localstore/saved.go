package localstore

import "github.com/venturequeue/venturequeue/internal/contract/devstore"

// Restore fills a Store that nobody uses yet, and has it note its changes for Save.
func (s *Store) Restore(saved map[string]*devstore.Record) {
	s.changed = map[string]bool{}
	for key, record := range saved {
		s.records[key] = *record
		if record.Holder != 0 { // no process outlives vq dev
			s.endHold(key, *record)
		}
	}
}

// Save adds to into what has changed since Restore or the last Save. Nil means gone, as is a
// record that would go with its Holder.
func (s *Store) Save(into map[string]*devstore.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for key := range s.changed {
		if record := s.records[key]; (record.Holder == 0 || record.Outlives) && !expired(record, now) {
			into[key] = &record
		} else {
			into[key] = nil
		}
	}
	clear(s.changed)
}

func (s *Store) noteChange(key string) {
	if s.changed != nil {
		s.changed[key] = true
	}
}
