package admission_test

import (
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

func TestAPIServersShareAProcessOnlyIfTheirGatesAgree(t *testing.T) {
	process := func(version, given, seen string) string {
		t.Helper()
		server, err := admission.ParseAPIServer(admission.DescribeAPIServer(version, given, seen))
		if err != nil {
			t.Fatal(err)
		}
		return server.Process()
	}
	if a, b := process("1.34.1", "A=true, B=0", ""), process("v1.34.2", "B=false,A=true", ""); a != b {
		t.Errorf("%s is not %s", a, b)
	}
	if given, seen, none := process("", "A=true", ""), process("", "", "A=true"), process("", "", ""); given == seen || seen == none {
		t.Errorf("%s, %s and %s must differ", given, seen, none)
	}
	for _, text := range []string{"A", "A=maybe", "=true", "A;B=true"} {
		if _, err := admission.ParseGates(text); err == nil {
			t.Errorf("%q passed", text)
		}
	}
}
