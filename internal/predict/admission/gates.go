package admission

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Gates are feature gates, by name.
type Gates map[string]bool

// ParseGates reads the value of the API server's --feature-gates.
func ParseGates(text string) (Gates, error) {
	gates := Gates{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		enabled, err := strconv.ParseBool(strings.TrimSpace(value))
		isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		if err != nil || name == "" || strings.ContainsFunc(name, isOdd) {
			return nil, fmt.Errorf("%q is not a feature gate; write Name=true or Name=false, with commas between", pair)
		}
		gates[name] = enabled
	}
	return gates, nil
}

// String is the reverse of ParseGates, in the order of the names.
func (g Gates) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(g)) {
		pairs = append(pairs, name+"="+strconv.FormatBool(g[name]))
	}
	return strings.Join(pairs, ",")
}

// APIServer is the version and the feature gates of a cluster.
type APIServer struct {
	KubeVersion
	// Given are the gates that someone has asked for, and each must exist. Seen are those that a
	// repository or a snapshot shows, of which those that the emulated version cannot set are passed over.
	Given, Seen Gates
}

const partSeparator = ";"

// DescribeAPIServer joins a version and two lists of gates into the text that a Compile takes.
func DescribeAPIServer(kubeVersion, given, seen string) string {
	return strings.TrimRight(strings.Join([]string{kubeVersion, given, seen}, partSeparator), partSeparator)
}

// ParseAPIServer is the reverse of DescribeAPIServer. A version alone has the default gates.
func ParseAPIServer(text string) (server APIServer, err error) {
	version, gates, _ := strings.Cut(text, partSeparator)
	given, seen, _ := strings.Cut(gates, partSeparator)
	if server.KubeVersion, err = ParseKubeVersion(version); err != nil {
		return server, err
	}
	if server.Given, err = ParseGates(given); err != nil {
		return server, err
	}
	server.Seen, err = ParseGates(seen)
	return server, err
}

// Process is the same for those that can be emulated in one process.
func (s APIServer) Process() string {
	return DescribeAPIServer("1."+strconv.Itoa(s.Emulated()), s.Given.String(), s.Seen.String())
}
