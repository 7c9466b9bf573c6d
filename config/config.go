// Package config reads the server's settings from a file, the environment and flags.
//
// A setting is a struct field. Its tags are all that declares it:
//
//	yaml     its key, from which the variable's name follows; ",inline" lifts a struct's keys
//	doc      its line in the help and the manual
//	default  its value when nothing sets it
//	env      a variable's name other than the one that follows from the key
//	flag     "true" to make it a flag too
//	path     "true" to read it relative to the file that sets it
//
// A field is a string, bool, integer, time.Duration, [Secret] or encoding.TextUnmarshaler, or a
// struct, pointer, list or map of those. A struct with a Validate method is checked by it,
// and its errors name their keys in full.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Config is everything that `signalbox serve` can be told.
type Config struct {
	Listen        string        `yaml:"listen" flag:"true" default:"127.0.0.1:8080" doc:"Address to listen on; :8080 is every interface"`
	MetricsListen string        `yaml:"metricsListen" flag:"true" doc:"Private address that serves /metrics with no token, instead of the main one"`
	PublicURL     string        `yaml:"publicURL" flag:"true" doc:"Address at which people and GitHub reach this server, for links and sign-in"`
	Banner        string        `yaml:"banner" doc:"A line at the top of every web page, such as which server this is"`
	DataDir       string        `yaml:"dataDir" flag:"true" path:"true" default:"signalbox-data" doc:"Directory of the embedded SQLite database"`
	Database      Secret        `yaml:"database" flag:"true" doc:"PostgreSQL URL, instead of a data directory; any number of replicas can share it"`
	CacheDir      string        `yaml:"cacheDir" path:"true" doc:"Directory for what can be fetched again; by default in the data directory, or a temporary one with PostgreSQL"`
	AdminToken    Secret        `yaml:"adminToken" doc:"Token of the first administrator, of at least 32 characters"`
	ShutdownGrace time.Duration `yaml:"shutdownGrace" default:"5s" doc:"How long running requests and jobs may go on after SIGTERM; interrupted jobs run again"`

	Log Log `yaml:"log"`

	GitHub GitHub `yaml:"github"`

	Access Access `yaml:"access"`

	PolicyValidation PolicyValidation `yaml:"policyValidation"`

	Registries Registries `yaml:"registries"`
	Slack      Slack      `yaml:"slack"`
	Dispatch   Dispatch   `yaml:"dispatch"`

	Retention Retention `yaml:"retention"`
}

// Validate checks the top-level keys, and drops a slash from the end of publicURL.
func (c *Config) Validate() error {
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	return errors.Join(
		checkAdminToken(c.AdminToken),
		checkAddress("listen", c.Listen),
		checkAddress("metricsListen", c.MetricsListen),
		checkURL("publicURL", c.PublicURL))
}

// Log says what is written to standard error.
type Log struct {
	Level  slog.Level `yaml:"level" flag:"true" default:"info" doc:"Least level that is logged: debug, info, warn or error"`
	Format string     `yaml:"format" flag:"true" doc:"json or text; by default text on a terminal and json elsewhere"`
}

// Validate checks the format.
func (l *Log) Validate() error {
	if l.Format != "" && l.Format != "json" && l.Format != "text" {
		return fmt.Errorf("log.format is %q; write json or text", l.Format)
	}
	return nil
}

// Retention says how long finished work is kept.
type Retention struct {
	Jobs    time.Duration `yaml:"jobs" default:"24h" doc:"How long finished jobs are kept"`
	Reports time.Duration `yaml:"reports" default:"30d" doc:"How long the reports of checks are kept; 0s keeps them for ever"`
}

// Validate refuses to keep jobs for no time.
func (r *Retention) Validate() error {
	if r.Jobs == 0 {
		return errors.New("retention.jobs is zero; write a duration such as 24h")
	}
	return nil
}

// minAdminToken keeps the token from being guessed, as requests are not limited in rate.
const minAdminToken = 32

func checkAdminToken(token Secret) error {
	if token != "" && utf8.RuneCountInString(string(token)) < minAdminToken {
		return fmt.Errorf("adminToken (SIGNALBOX_ADMIN_TOKEN) has fewer than %d characters, so it could be guessed; "+
			"make one with `openssl rand -hex 32`", minAdminToken)
	}
	return nil
}

func checkAddress(key, address string) error {
	_, port, _ := net.SplitHostPort(address) // An error leaves the port empty.
	if _, err := strconv.ParseUint(port, 10, 16); address != "" && err != nil {
		return fmt.Errorf("%s is %q; write HOST:PORT or :PORT", key, address)
	}
	return nil
}

func checkURL(key, address string) error {
	parsed, err := url.Parse(address)
	isWeb := err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
	if address != "" && (!isWeb || parsed.User != nil) {
		return fmt.Errorf("%s is not a web address; write it like https://example.com, with no credentials in it", key)
	}
	return nil
}
