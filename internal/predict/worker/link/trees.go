package link

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// treeName is a tree on the wire. It is zero for none.
type treeName struct {
	tree.Location
	// Yours says that the tree is the receiver's.
	Yours bool
}

func (t *task) lend(files *tree.Tree) treeName {
	if files == nil {
		return treeName{}
	}
	location, _ := files.Export()
	t.mu.Lock()
	defer t.mu.Unlock()
	if store, theirs := t.owners[location.Store]; theirs {
		return treeName{Location: tree.Location{Store: store, Root: location.Root}, Yours: true}
	}
	if !t.over && !t.lent[location] {
		t.lent[location] = true
		t.conn.loans.grant(files)
	}
	return treeName{Location: location}
}

// borrow gives the same pointer for the same name, by which callers tell that two trees are one.
func (t *task) borrow(name treeName) (*tree.Tree, error) {
	if name.Store == 0 {
		return nil, nil
	}
	if name.Yours {
		files, err := t.conn.loans.find(name.Store, name.Root)
		if err != nil {
			return nil, err
		}
		return files.At(name.Location), nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	whole := tree.Location{Store: name.Store, Root: "."}
	if t.borrowed[whole] == nil {
		t.borrowed[whole] = t.conn.open(name.Store)
		own, _ := t.borrowed[whole].Export()
		t.owners[own.Store] = name.Store
	}
	if t.borrowed[name.Location] == nil {
		t.borrowed[name.Location] = t.borrowed[whole].At(name.Location)
	}
	return t.borrowed[name.Location], nil
}

func (c *Conn) open(store uint64) *tree.Tree {
	if c.kept == nil {
		return tree.New(remoteStore{c, store})
	}
	files, ok := c.kept.Get(store)
	if !ok {
		files = tree.New(remoteStore{c, store})
		c.kept.Add(store, files)
	}
	return files
}

// remoteStore is a store of the other end's.
type remoteStore struct {
	conn *Conn
	id   uint64
}

func (s remoteStore) List(dir string) ([]tree.Entry, error) {
	reply, err := s.ask(listFrame, dir)
	return reply.Entries, err
}

func (s remoteStore) Read(name string) ([]byte, error) {
	reply, err := s.ask(readFrame, name)
	return reply.data, err
}

func (s remoteStore) ask(kind frameKind, name string) (frame, error) {
	reply, err := s.conn.exchange(s.conn.life, frame{header: header{Kind: kind, Store: s.id, Topic: name}}, pending{})
	return reply, cmp.Or(err, reply.err())
}

// loans are the trees that the other end may read now.
type loans struct {
	mu  sync.Mutex
	all map[tree.Location]loan
}

type loan struct {
	files *tree.Tree
	tasks int
}

func (l *loans) grant(files *tree.Tree) {
	location, _ := files.Export()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.all == nil {
		l.all = map[tree.Location]loan{}
	}
	l.all[location] = loan{files, l.all[location].tasks + 1}
}

func (l *loans) recall(location tree.Location) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if lent := l.all[location]; lent.tasks > 1 {
		l.all[location] = loan{lent.files, lent.tasks - 1}
	} else {
		delete(l.all, location)
	}
}

// find returns a tree that is on loan and holds a path of a store.
func (l *loans) find(store uint64, name string) (*tree.Tree, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for root := name; fs.ValidPath(name); root = path.Dir(root) {
		if lent, ok := l.all[tree.Location{Store: store, Root: root}]; ok {
			return lent.files, nil
		}
		if root == "." {
			break
		}
	}
	return nil, fmt.Errorf("%q is not among the files of this task", name)
}

func (l *loans) read(f frame) (reply Message, err error) {
	files, err := l.find(f.Store, f.Topic)
	if err != nil {
		return reply, err
	}
	if _, store := files.Export(); f.Kind == listFrame {
		reply.entries, err = store.List(f.Topic)
	} else {
		reply.Data, err = store.Read(f.Topic)
	}
	return reply, err
}
