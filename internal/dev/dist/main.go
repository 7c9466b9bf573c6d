// Command dist builds what a release ships: an archive for each platform, an OCI image and their
// checksums. `make dist` runs it from the checkout's top, with flags for `go build` after "--".
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	allPlatforms = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64"
	mainPackage  = "./cmd/signalbox"
)

type platform struct{ os, arch string }

// release is one run's settings.
type release struct {
	version, out string
	// push, if set, is the repository that gets the image.
	push string
	// build writes the binary for a platform, and its notices beside it.
	build func(p platform, to string) error
}

func main() {
	r := release{build: func(p platform, to string) error { return goBuild(p, to, flag.Args()) }}
	flag.StringVar(&r.version, "version", "", "the release's version")
	flag.StringVar(&r.out, "out", "dist", "the directory to write to")
	flag.StringVar(&r.push, "push", "", "a repository to push the image to")
	platforms := flag.String("platforms", "all", "some of "+allPlatforms)
	flag.Parse()
	if err := r.make(*platforms); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func parsePlatforms(list string) ([]platform, error) {
	if list == "all" {
		list = allPlatforms
	}
	var platforms []platform
	for name := range strings.FieldsSeq(strings.NewReplacer(",", " ", "_", "/").Replace(list)) {
		if !slices.Contains(strings.Fields(allPlatforms), name) {
			return nil, fmt.Errorf("%q is not a platform; set PLATFORMS to all, or some of %s", name, allPlatforms)
		}
		system, arch, _ := strings.Cut(name, "/")
		if p := (platform{system, arch}); !slices.Contains(platforms, p) {
			platforms = append(platforms, p)
		}
	}
	if len(platforms) == 0 {
		return nil, errors.New("PLATFORMS is empty; set it to all, or some of " + allPlatforms)
	}
	return platforms, nil
}

func goBuild(p platform, to string, flags []string) error {
	if err := writeNotices(p, to); err != nil {
		return err
	}
	return goCommand(p, slices.Concat([]string{"build"}, flags, []string{"-o", to, mainPackage})...).Run()
}

func goCommand(p platform, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), "go", args...)
	command.Env, command.Stderr = append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch), os.Stderr
	return command
}

func (r release) make(platformList string) error {
	platforms, err := parsePlatforms(platformList)
	if err != nil {
		return err
	}
	if !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(r.version) {
		return fmt.Errorf("%q cannot be an image's tag; set VERSION to one such as 1.2.3", r.version)
	}
	work, err := os.MkdirTemp("", "signalbox-dist")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := r.clear(); err != nil {
		return err
	}
	var checksums strings.Builder
	linux := map[string]string{}
	for _, p := range platforms {
		fmt.Printf("building %s/%s\n", p.os, p.arch)
		binary := filepath.Join(work, p.os+"_"+p.arch)
		if err := r.build(p, binary); err != nil {
			return fmt.Errorf("build %s/%s: %w", p.os, p.arch, err)
		}
		write := func(w io.Writer) error { return writeArchive(w, binary, r.version) }
		if err := r.write(p.os+"_"+p.arch+".tar.gz", &checksums, write); err != nil {
			return err
		}
		if p.os == "linux" {
			linux[p.arch] = binary
		}
	}
	if err := r.shipImage(linux, work, &checksums); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.out, "checksums.txt"), []byte(checksums.String()), 0o644)
}

// clear removes an earlier run's files, which the new checksums would not cover.
func (r release) clear() error {
	earlier, err := filepath.Glob(filepath.Join(r.out, "signalbox_*"))
	for _, file := range append(earlier, filepath.Join(r.out, "checksums.txt")) {
		err = errors.Join(err, os.RemoveAll(file))
	}
	return errors.Join(err, os.MkdirAll(r.out, 0o755))
}

// write makes one of the release's files and notes its checksum as sha256sum does.
func (r release) write(suffix string, checksums io.Writer, content func(io.Writer) error) error {
	name := "signalbox_" + r.version + "_" + suffix
	file, err := os.Create(filepath.Join(r.out, name))
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(content(io.MultiWriter(file, hash)), file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	fmt.Println("wrote", file.Name())
	_, err = fmt.Fprintf(checksums, "%x  %s\n", hash.Sum(nil), name)
	return err
}
