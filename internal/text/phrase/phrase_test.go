package phrase

import "testing"

func TestPhrases(t *testing.T) {
	names := []string{"a", "b", "c"}
	for _, tc := range []struct{ got, want string }{
		{Count(0, "object"), "0 objects"},
		{Count(1, "object"), "1 object"},
		{Some(nil, 2), ""},
		{Some(names, 3), "a, b, c"},
		{Some(names, 2), "a, b and 1 more"},
		{SomeJoined(names, "; ", 2), "a; b and 1 more"},
	} {
		if tc.got != tc.want {
			t.Errorf("got %q, want %q", tc.got, tc.want)
		}
	}
}
