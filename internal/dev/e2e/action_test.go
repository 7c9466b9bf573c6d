package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// stepResult is what a step of the action leaves behind.
type stepResult struct {
	log, summary string
	outputs      map[string]string
	code         int
}

// runActionStep runs a step of action.yml as a runner does, given the values of its expressions.
func runActionStep(t *testing.T, id, workspace string, values map[string]string, env ...string) stepResult {
	t.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				ID, Run string
				Env     map[string]string
			}
		}
	}
	readRootYAML(t, "action.yml", &action)
	temp := t.TempDir()
	output, summary := writeFile(t, temp, "output", nil), writeFile(t, temp, "summary", nil)
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "bash"), "-eo", "pipefail", "-c")
	command.Dir = workspace
	command.Env = environment([]string{"GITHUB_ACTION_PATH=" + testenv.Root(), "RUNNER_TEMP=" + temp, "GITHUB_OUTPUT=" + output, "GITHUB_STEP_SUMMARY=" + summary})
	for _, step := range action.Runs.Steps {
		if step.ID != id {
			continue
		}
		command.Args = append(command.Args, step.Run)
		for name, expression := range step.Env {
			operand := regexp.MustCompile(`\$\{\{ (\S+)`).FindStringSubmatch(expression)[1]
			value, given := values[operand]
			if input, isInput := strings.CutPrefix(operand, "inputs."); isInput && !given {
				value = action.Inputs[input].Default
			}
			command.Env = append(command.Env, name+"="+value)
		}
	}
	command.Env = append(command.Env, env...)
	log, _ := command.CombinedOutput() // The exit code tells.
	written, _ := os.ReadFile(summary)
	result := stepResult{log: string(log), summary: string(written), outputs: map[string]string{}, code: command.ProcessState.ExitCode()}
	written, _ = os.ReadFile(output)
	for line := range strings.Lines(string(written)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		result.outputs[name] = value
	}
	return result
}

func readRootYAML(t *testing.T, name string, into any) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(), name))
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func gitAsAuthor(t *testing.T, dir string, commands ...string) {
	t.Helper()
	for _, args := range commands {
		command := exec.CommandContext(t.Context(), testenv.Tool(t, "git"), strings.Fields("-c user.name=author -c user.email=author@example.com "+args)...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, output)
		}
	}
}

func TestTheActionChecksAPullRequestFromAShallowCheckout(t *testing.T) {
	origin := filepath.Join(t.TempDir(), "gitops-shop")
	saveFiles(t, filepath.Join(origin, "deploy"), AppFiles())
	gitAsAuthor(t, origin, "init -q -b main", "add -A", "commit -qm Start", "checkout -qb change")
	saveFiles(t, filepath.Join(origin, "deploy"), Image("latest"))
	gitAsAuthor(t, origin, "commit -qam Latest")
	workspace := t.TempDir()
	gitAsAuthor(t, workspace, "clone -q --depth=1 --branch=change file://"+origin+" shop")
	saveFiles(t, filepath.Join(workspace, "the cluster"), PolicyFiles("Deny"))
	values := map[string]string{
		"inputs.binary": testenv.Binary(t), "inputs.path": "shop/deploy", "inputs.policies": "the cluster/30-policy\r\n\n",
		"inputs.args": "--app=shop", "github.base_ref": "main",
	}

	got := runActionStep(t, "check", workspace, values)
	if got.code != 1 || got.outputs["verdict"] != "deny" || !strings.Contains(got.log, "::error file=deploy/"+LiveValues+",line=2,") {
		t.Fatalf("got %+v", got)
	}
	if !strings.Contains(got.summary, "| ❌ deny (new) | prod-1/live") || strings.Contains(got.summary, "prod-1/stage") {
		t.Errorf("the summary:\n%s", got.summary)
	}
	if sarif, _ := os.ReadFile(got.outputs["sarif-file"]); !strings.Contains(string(sarif), `"uri": "deploy/`+LiveValues) {
		t.Errorf("the SARIF:\n%s", sarif)
	}

	values["inputs.policies"] = ""
	if got := runActionStep(t, "check", workspace, values); got.code != 2 || got.outputs["verdict"] != "error" || got.summary == "" {
		t.Errorf("with no policies named: %+v", got)
	}
	values["inputs.no-policies"], values["github.base_ref"] = "true", ""
	if got := runActionStep(t, "check", workspace, values); got.code != 0 || !strings.Contains(got.summary, "2 environments") {
		t.Errorf("on a push: %+v", got)
	}
	values["inputs.strict"] = "yes"
	if got := runActionStep(t, "check", workspace, values); got.code != 2 || !strings.Contains(got.log, "strict must be true or false") {
		t.Errorf("with a mistyped switch: %+v", got)
	}
}

func TestTheActionSaysWhyAJobCannotSignIn(t *testing.T) {
	values := map[string]string{"inputs.binary": "false", "inputs.server": "http://127.0.0.1:1"}
	for fromFork, want := range map[string]string{"FROM_FORK=true": "a fork's pull request", "FROM_FORK=": "id-token: write"} {
		got := runActionStep(t, "check", t.TempDir(), values, fromFork)
		if got.code != 2 || got.outputs["verdict"] != "error" || !strings.Contains(got.log, want) || !strings.Contains(got.summary, want) {
			t.Errorf("%s: got %+v", fromFork, got)
		}
	}
}

func TestTheActionDownloadsOnlyWhatMatchesItsChecksum(t *testing.T) {
	const name = "signalbox_1.2.3_linux_amd64.tar.gz"
	releases := saveFiles(t, t.TempDir(), githubtest.Files{"v1.2.3/signalbox": "the program"})
	release := filepath.Join(releases, "v1.2.3")
	archive, err := exec.CommandContext(t.Context(), testenv.Tool(t, "tar"), "-czf", "-", "-C", release, "signalbox").Output()
	if err != nil {
		t.Fatal(err)
	}
	testenv.Tool(t, "curl")
	saveFiles(t, release, githubtest.Files{name: string(archive), "checksums.txt": fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name)})
	server := httptest.NewServer(http.FileServer(http.Dir(releases)))
	defer server.Close()
	download := func(ref string) stepResult {
		return runActionStep(t, "download", t.TempDir(), map[string]string{"github.action_ref": ref}, "RELEASES="+server.URL, "RUNNER_OS=Linux", "RUNNER_ARCH=X64")
	}

	got := download("v1.2.3")
	if program, _ := os.ReadFile(got.outputs["binary"]); string(program) != "the program" {
		t.Errorf("at a release: %+v", got)
	}
	if got := download("main"); got.code != 0 || len(got.outputs) != 0 {
		t.Errorf("at a branch, which is built instead: %+v", got)
	}
	writeFile(t, release, name, append(archive, 0))
	if got := download("v1.2.3"); got.code == 0 || len(got.outputs) != 0 {
		t.Errorf("with a damaged archive: %+v", got)
	}
}

func TestThePreCommitHooksJudgeWhatIsAboutToBeCommitted(t *testing.T) {
	var hooks []struct{ Entry string }
	if readRootYAML(t, ".pre-commit-hooks.yaml", &hooks); len(hooks) == 0 {
		t.Fatal("there is no hook")
	}
	dir, policies := saveFiles(t, filepath.Join(t.TempDir(), "gitops-shop"), AppFiles()), saveFiles(t, t.TempDir(), PolicyFiles("Deny"))
	gitAsAuthor(t, dir, "init -q -b main", "add -A", "commit -qm Start")
	for _, hook := range hooks {
		for tag, want := range map[string]int{"latest": 1, "1.1": 0} {
			gitAsAuthor(t, saveFiles(t, dir, Image(tag)), "add -A")
			if result := (Command{Dir: dir}).Run(t, append(strings.Fields(hook.Entry)[1:], "--policies="+policies)...); result.Code != want {
				t.Errorf("%s with the tag %s: %+v", hook.Entry, tag, result)
			}
		}
	}
}
