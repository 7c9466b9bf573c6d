package recent

import "testing"

func TestWhatWasUsedLongestAgoGoesFirst(t *testing.T) {
	cache := New[string, int](10)
	cache.Add("used", 1, 4)
	cache.Add("idle", 2, 4)
	cache.Add("idle", 3, 4)
	cache.Get("used")
	cache.Add("new", 4, 4)
	for key, want := range map[string]int{"used": 1, "idle": 0, "new": 4} {
		if got, _ := cache.Get(key); got != want {
			t.Errorf("%s is %d, want %d", key, got, want)
		}
	}
	cache.Add("huge", 5, 11)
	if _, kept := cache.Get("huge"); kept {
		t.Error("a value above the limit was kept")
	}
}
