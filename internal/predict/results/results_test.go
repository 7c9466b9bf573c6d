package results_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/results"
)

func key(name any) results.Key { return results.Key{}.With(fmt.Sprint(name)) }

func open(t *testing.T, dir string, maxBytes int64) *results.Disk {
	t.Helper()
	disk, err := results.OpenDisk(dir, maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	return disk
}

func filesIn(dir string) []string {
	names, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	return names
}

func TestAnEntryOpensOnlyWithItsKeyAndWhole(t *testing.T) {
	const secret = "password: a-made-up-value"
	dir := t.TempDir()
	open(t, dir, results.MaxDiskBytes).Put(key("a"), []byte(secret))
	disk, file := open(t, dir, results.MaxDiskBytes), filesIn(dir)[0]
	if data, _ := disk.Get(key("a")); string(data) != secret {
		t.Fatalf("another process got %q", data)
	}
	if _, found := results.Within(disk, "another repository").Get(key("a")); found {
		t.Error("an entry served another part of the store")
	}
	sealed, _ := os.ReadFile(file)
	if bytes.Contains(sealed, []byte("made-up")) {
		t.Error("the value is on disk in clear")
	}
	for i := range sealed {
		flipped := bytes.Clone(sealed)
		flipped[i]++
		for _, damaged := range [][]byte{sealed[:i], flipped} {
			if err := os.WriteFile(file, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			if data, found := disk.Get(key("a")); found {
				t.Fatalf("damage at byte %d gave %q", i, data)
			}
		}
	}
}

func TestTheDirectoryMayBeDeletedAndShared(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "results")
	var group sync.WaitGroup
	for range 3 {
		disk := open(t, dir, results.MaxDiskBytes)
		group.Go(func() {
			for i := range 100 {
				want := bytes.Repeat([]byte{byte(i % 5)}, 10_000)
				if disk.Put(key(i%5), want); i%30 == 0 {
					_ = os.RemoveAll(dir)
				}
				if got, found := disk.Get(key(i % 5)); found && !bytes.Equal(got, want) {
					t.Errorf("entry %d has another's content", i%5)
				}
			}
		})
	}
	group.Wait()
	disk := open(t, dir, results.MaxDiskBytes)
	disk.Put(key(1), []byte("kept"))
	if _, found := disk.Get(key(1)); !found {
		t.Error("nothing is kept any more")
	}
}

func TestTheStoresAreBounded(t *testing.T) {
	const limit = 2 << 20
	dir, data := t.TempDir(), make([]byte, 6000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var disk *results.Disk
	for i := range 1000 {
		if i%100 == 0 {
			disk = open(t, dir, limit)
		}
		disk.Put(key(i), data)
	}
	if _, found := disk.Get(key(999)); !found || len(filesIn(dir))*len(data) > limit {
		t.Errorf("%d files are left, the newest among them: %t", len(filesIn(dir)), found)
	}
	memory, large := results.NewMemory(), make([]byte, 50<<20)
	for i := range 3 {
		memory.Put(key(i), large)
	}
	for i, want := range []bool{false, true, true} {
		if _, found := memory.Get(key(i)); found != want {
			t.Errorf("entry %d is kept: %t", i, found)
		}
	}
}
