package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
)

// FileVariable names the configuration file when no flag does.
const FileVariable = "SIGNALBOX_CONFIG"

// Sources say where settings come from. Flags outrank the environment, which outranks the file.
type Sources struct {
	File string
	// Getenv may be nil. An empty variable counts as unset.
	Getenv func(name string) string
	// Flags holds the values of the flags that were given, by name.
	Flags map[string][]string
}

// Flag describes a setting that the command line can give.
type Flag struct {
	Name, Usage, Default string
	// Switch says that the flag needs no value.
	Switch bool
}

// Flags lists the settings that are flags.
func Flags() []Flag {
	var flags []Flag
	for _, s := range settings() {
		if s.flag() != "" {
			flags = append(flags, Flag{
				Name: s.flag(), Usage: s.field.Tag.Get("doc"),
				Default: s.field.Tag.Get("default"), Switch: s.field.Type.Kind() == reflect.Bool,
			})
		}
	}
	return flags
}

// Load reads and checks the configuration.
func Load(sources Sources) (*Config, error) {
	c, err := Read(sources)
	if err != nil {
		return nil, err
	}
	if err := validate(reflect.ValueOf(c).Elem()); err != nil {
		return nil, err
	}
	return c, nil
}

// Read is Load without the checks of whole sections, for a command that needs only a few settings.
func Read(sources Sources) (*Config, error) {
	if sources.Getenv == nil {
		sources.Getenv = func(string) string { return "" }
	}
	c := &Config{}
	root := reflect.ValueOf(c).Elem()
	for _, s := range settings() {
		if text := s.field.Tag.Get("default"); text != "" && s.index != nil {
			if err := setText(root.FieldByIndex(s.index), text); err != nil {
				return nil, fmt.Errorf("the default of %s: %w", s.key, err)
			}
		}
	}
	for _, layer := range []func(reflect.Value) error{sources.readFile, sources.readEnvironment, sources.readFlags} {
		if err := c.overlay(func() error { return layer(root) }); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// overlay reads one source. One that names a database of either kind replaces the one before.
func (c *Config) overlay(read func() error) error {
	dataDir, database := c.DataDir, c.Database
	c.DataDir, c.Database = "", ""
	err := read()
	switch {
	case c.DataDir == "" && c.Database == "":
		c.DataDir, c.Database = dataDir, database
	case c.DataDir != "" && c.Database != "":
		err = errors.Join(err, errors.New("both a data directory and a database are named; "+
			"keep --data-dir for SQLite or --database for PostgreSQL"))
	}
	return err
}

func (sources Sources) readFile(root reflect.Value) error {
	file := cmp.Or(sources.File, sources.Getenv(FileVariable))
	if file == "" {
		return nil
	}
	text, err := readText(file)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	return decodeFile(file, text, root)
}

func (sources Sources) readEnvironment(root reflect.Value) error {
	var problems []error
	for _, s := range settings() {
		if name := s.variable(); name != "" && sources.Getenv(name) != "" {
			problems = append(problems, about(name, setText(root.FieldByIndex(s.index), sources.Getenv(name))))
		}
	}
	return errors.Join(problems...)
}

func (sources Sources) readFlags(root reflect.Value) error {
	var problems []error
	for _, s := range settings() {
		values := sources.Flags[s.flag()]
		if len(values) == 0 {
			continue
		}
		if target := root.FieldByIndex(s.index); target.Kind() == reflect.Slice {
			problems = append(problems, about("--"+s.flag(), setList(target, values)))
		} else {
			problems = append(problems, about("--"+s.flag(), setText(target, values[len(values)-1])))
		}
	}
	return errors.Join(problems...)
}

func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// validate checks a section and those inside it.
func validate(section reflect.Value) error {
	var problems []error
	for _, field := range keyedFields(section.Type()) {
		if field.Type.Kind() == reflect.Struct {
			problems = append(problems, validate(section.FieldByIndex(field.Index)))
		}
	}
	if checked, ok := section.Addr().Interface().(interface{ Validate() error }); ok {
		problems = append(problems, checked.Validate())
	}
	return errors.Join(problems...)
}
