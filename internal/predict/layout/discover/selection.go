package discover

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/settings"
)

// Selection decides which environments a change needs rendered: those whose files it touches, and
// those that may hold or refer to something that these need or alter. When in doubt, it renders.
// Both commits are discovered with the same selection, and again whenever it has been widened.
type Selection struct {
	head    *tree.Tree
	changed []string
	// leastFiles is the size of repository below which everything is rendered.
	leastFiles int

	// sites has what units came to, by their rendering.
	sites sync.Map
	// mu guards the rest, since units are tried in parallel.
	mu       sync.Mutex
	scans    map[*tree.Tree]*scan
	surveyor *surveyor
	wants    []layout.Want
	// asked are the wants that have come up since the last widening, and forced the keys to render regardless.
	asked  map[layout.Want]bool
	forced map[string]bool
	// unmet counts, for each outline by its key and sum, the first wants that it is known not to meet.
	unmet    map[[2]string]int
	deferred []*outline
}

// Select returns the selection for a change, or nil if it may alter how any environment is found or built.
func Select(before, after *tree.Tree, leastFiles int) *Selection {
	changed, err := tree.Changed(before, after)
	isPervasive := func(name string) bool {
		base := path.Base(name)
		isSettings := slices.Contains([]string{settings.File, "cicd.yaml", "cicd.yml", ".sourceignore", ".gitmodules"}, base)
		return isSettings || strings.HasPrefix(base, "gotk-") || slices.ContainsFunc(enclosing(name), isBootstrap) ||
			!isPlainFile(before, name) || !isPlainFile(after, name)
	}
	if err != nil || slices.ContainsFunc(changed, isPervasive) {
		return nil
	}
	return &Selection{
		head: after, changed: changed, leastFiles: leastFiles,
		scans: map[*tree.Tree]*scan{}, asked: map[layout.Want]bool{}, forced: map[string]bool{},
		unmet: map[[2]string]int{},
	}
}

// isPlainFile reports whether a path is no symlink, submodule or directory. It may be absent.
func isPlainFile(files *tree.Tree, name string) bool {
	entries, _ := files.Unrecorded().ReadDir(path.Dir(name))
	base := path.Base(name)
	return !slices.ContainsFunc(entries, func(e tree.Entry) bool { return e.Name == base && e.Kind != tree.Regular })
}

// Defers reports whether anything has been left unrendered.
func (s *Selection) Defers() bool { return s != nil && len(s.deferred) > 0 }

// Widen adds wants, and the keys of deferred environments that have turned out to differ. It reports
// whether that takes in something that was deferred, so that both commits must be discovered again.
func (s *Selection) Widen(wants []layout.Want, keys []string) bool {
	for _, want := range wants {
		s.ask(want)
	}
	for want, isNew := range s.asked {
		if s.asked[want] = false; isNew {
			s.wants = append(s.wants, want)
		}
	}
	isWider := len(keys) > 0 || slices.ContainsFunc(s.deferred, s.isWanted)
	for _, key := range keys {
		// A key may have been made unique since it was looked up. Forcing it twice has then done nothing.
		if s.forced[key] {
			s.wants = append(s.wants, layout.Want{})
		}
	}
	for _, key := range keys {
		s.forced[key] = true
	}
	if isWider {
		s.deferred = nil
	}
	return isWider
}

func (s *Selection) ask(want layout.Want) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.asked[want]; !known {
		s.asked[want] = true
	}
}

// scan walks each commit once. The base takes from the head what it has parsed of the files that they share.
func (s *Selection) scan(files *tree.Tree, walk func(shared sharedScan) (*scan, error)) (found *scan, err error) {
	if s == nil {
		return walk(sharedScan{})
	}
	if found = s.scans[files]; found != nil {
		return found, nil
	}
	if found, err = walk(sharedScan{s.surveyor, s.changed}); err != nil {
		return nil, err
	}
	if s.scans[files] = found; files == s.head {
		s.surveyor = newSurveyor(found)
	}
	// A declaration may read a file that nothing deploys.
	for _, f := range found.files {
		if _, isChanged := slices.BinarySearch(s.changed, f.name); isChanged && f.mayBeInput {
			objects, _ := f.objects() // A file that is broken is reported where it is rendered.
			for _, object := range objects {
				if made := (gitops.Held{Object: object}).Filled(); isData(made.Object) || isSource(object) {
					s.ask(layout.Want{Name: made.Name()})
				}
			}
		}
	}
	return found, nil
}

func isSource(object manifest.Object) bool { return flux.Configures(object) && !isDeclaration(object) }

// sharedScan is another commit's scan, of which all but the changed files hold for this one too.
type sharedScan struct {
	*surveyor
	changed []string
}

func (s sharedScan) has(name string) bool {
	_, isChanged := slices.BinarySearch(s.changed, name)
	return s.surveyor != nil && !isChanged
}

func (s *Selection) touches(name string) bool {
	at, isChanged := slices.BinarySearch(s.changed, name)
	if !isChanged {
		at, _ = slices.BinarySearch(s.changed, name+"/")
	}
	return at < len(s.changed) && isWithin(s.changed[at], name) || name == "." && len(s.changed) > 0
}

// spares reports whether nothing that an outline may come to is changed or wanted.
func (s *Selection) spares(o *outline) bool {
	isTouched := o.any(func(o *outline) bool {
		// A declaration that is written out in a small file that is changed most likely differs: this spares a round.
		f := s.surveyor.byName[o.unit.object.File]
		return s.forced[o.unit.Key] || f != nil && s.touches(f.name) && len(f.parsed) <= 2 ||
			slices.ContainsFunc(o.reaches, func(r *reach) bool { return slices.ContainsFunc(r.paths, s.touches) })
	})
	if isTouched || s.isWanted(o) {
		return false
	}
	s.deferred = append(s.deferred, o)
	return true
}

func (s *Selection) isWanted(o *outline) bool {
	key := [2]string{o.unit.Key, o.sum}
	for ; s.unmet[key] < len(s.wants); s.unmet[key]++ {
		if o.meets(s.wants[s.unmet[key]]) {
			return true
		}
	}
	return false
}

func (s *Selection) isWorthwhile() bool {
	const filesInChart = 10
	return s != nil && s.surveyor != nil &&
		s.surveyor.scan.visited+filesInChart*len(s.surveyor.scan.charts) >= s.leastFiles
}
