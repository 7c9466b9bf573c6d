package argocd

import (
	"cmp"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/pflag"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

var (
	stepSeparator = lazy.Regexp(`&&|;|\n`)
	// discarded is output that a step throws away.
	discarded = lazy.Regexp(`[12&]?> ?(/dev/null|&[12])`)
)

// readPlugin returns the source that does what a plugin's commands do, if they only run Kustomize or Helm.
func readPlugin(spec map[string]any, s source, variable func(string) (string, bool)) (source, bool) {
	var steps [][]string
	for _, phase := range []string{"init", "generate"} {
		command := slices.Concat(manifest.Strings(spec, phase, "command"), manifest.Strings(spec, phase, "args"))
		more, ok := stepsOf(command, variable)
		if !ok {
			return s, false
		}
		steps = append(steps, more...)
	}
	if steps = slices.DeleteFunc(steps, onlyPrepares); len(steps) != 1 || len(steps[0]) < 2 {
		return s, false
	}
	s.Plugin = nil
	switch arguments := steps[0][2:]; path.Base(steps[0][0]) + " " + steps[0][1] {
	case "kustomize build", "kubectl kustomize":
		return asKustomize(s, arguments)
	case "helm template":
		return asHelm(s, arguments)
	}
	return s, false
}

// stepsOf splits a command, or a shell's script that does no more than run one after another.
func stepsOf(command []string, variable func(string) (string, bool)) (steps [][]string, ok bool) {
	isShell := len(command) == 3 && slices.Contains([]string{"sh", "bash"}, path.Base(command[0]))
	if !isShell || !strings.HasSuffix(command[1], "c") {
		return [][]string{command}, true
	}
	ok = true
	script := discarded().ReplaceAllString(strings.ReplaceAll(command[2], "\\\n", " "), "")
	for _, line := range stepSeparator().Split(script, -1) {
		if strings.ContainsAny(line, "|&<>`()*?") || strings.Contains(line, "'") && strings.Contains(line, "$") {
			return nil, false
		}
		words, err := shlex.Split(os.Expand(line, func(name string) string {
			name, fallback, _ := strings.Cut(name, ":-")
			value, known := variable(name)
			ok = ok && known && !strings.ContainsAny(name+fallback, ":$#%/")
			return cmp.Or(value, fallback)
		}))
		steps, ok = append(steps, words), ok && err == nil
	}
	return steps, ok
}

// onlyPrepares picks the steps that change nothing in what is rendered here.
func onlyPrepares(step []string) bool {
	if len(step) == 0 || step[0] == "set" {
		return true
	}
	return len(step) > 2 && path.Base(step[0]) == "helm" &&
		slices.Contains([]string{"dependency", "dependencies", "dep", "repo"}, step[1])
}

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return flags
}

func asKustomize(s source, arguments []string) (source, bool) {
	flags := newFlags()
	flags.Bool("enable-helm", false, "")
	flags.Bool("enable-alpha-plugins", false, "")
	flags.Bool("enable-exec", false, "")
	for _, name := range []string{"helm-command", "helm-kube-version", "helm-api-versions", "reorder"} {
		flags.String(name, "", "")
	}
	restrictor := flags.String("load-restrictor", "", "")
	err := flags.Parse(arguments)
	s.Kustomize = &kustomizeSource{unrestricted: new(*restrictor == "LoadRestrictionsNone")}
	return s, err == nil && flags.NArg() <= 1 && path.Clean(flags.Arg(0)) == "."
}

func asHelm(s source, arguments []string) (source, bool) {
	options, flags := &helmSource{}, newFlags()
	flags.StringVar(&options.ReleaseName, "name-template", "release-name", "")
	flags.StringVarP(&options.Namespace, "namespace", "n", "default", "")
	flags.StringSliceVarP(&options.ValueFiles, "values", "f", nil, "")
	flags.StringVar(&options.KubeVersion, "kube-version", "", "")
	flags.BoolVar(&options.SkipTests, "skip-tests", false, "")
	flags.BoolVar(&options.SkipSchema, "skip-schema-validation", false, "")
	flags.Bool("dependency-update", false, "")
	apis := flags.StringSliceP("api-versions", "a", nil, "")
	withCRDs := flags.Bool("include-crds", false, "")
	plain, forced := flags.StringArray("set", nil, ""), flags.StringArray("set-string", nil, "")
	if err := flags.Parse(arguments); err != nil || flags.NArg() == 0 || flags.NArg() > 2 {
		return s, false
	}
	if flags.NArg() == 2 {
		options.ReleaseName = flags.Arg(0)
	}
	if options.KubeVersion == "KUBE_VERSION" {
		options.KubeVersion = ""
	}
	if !slices.Contains(*apis, "KUBE_API_VERSIONS") {
		options.APIVersions = *apis
	}
	for i, assignment := range slices.Concat(*plain, *forced) {
		name, value, _ := strings.Cut(assignment, "=")
		if strings.ContainsAny(value, ",$") {
			return s, false
		}
		options.Parameters = append(options.Parameters, parameter{Name: name, Value: value, ForceString: i >= len(*plain)})
	}
	s.Helm, options.SkipCRDs = options, !*withCRDs
	return s, path.Clean(flags.Arg(flags.NArg()-1)) == "."
}
