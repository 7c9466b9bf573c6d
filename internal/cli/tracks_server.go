package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

// trackSetFlags send a tracks command to a server, which has the rules, the login and the lock.
type trackSetFlags struct {
	clientFlags
	name string
}

// bind adds the flags. It comes after the command's others, most of which a TrackSet replaces.
func (f *trackSetFlags) bind(command *cobra.Command, replaced ...string) {
	f.clientFlags.bind(command)
	f.bindNamespace(command)
	command.Flags().StringVar(&f.name, "track-set", "",
		"go through the server's TrackSet of this `NAME`, in place of --repo")
	ages := []string{"track-days", "latest-days", "standard-days", "trailing-days"}
	for _, flag := range slices.Concat(replaced, ages, []string{"repo", "scheme", "today", "plain-http"}) {
		command.MarkFlagsMutuallyExclusive("track-set", flag)
	}
}

func (f *trackSetFlags) read(ctx context.Context, what, selected string, out any) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	query := url.Values{"namespace": {f.namespace()}, "tracks": {selected}}
	err = client.Do(ctx, http.MethodGet, "/v0/tracksets/"+url.PathEscape(f.name)+"/"+what, query, nil, out)
	switch {
	case errors.Is(err, resource.ErrInvalid):
		return tracks.Refusal(err.Error())
	case errors.Is(err, resource.ErrNotFound):
		return fmt.Errorf("TrackSet %w; 'signalbox get tracksets' lists them", err)
	}
	return err
}

func (f *trackSetFlags) state(ctx context.Context) (tracks.State, error) {
	var overview promotion.Overview
	err := f.read(ctx, "state", "", &overview)
	if err == nil && overview.RegistryError != "" {
		err = errors.New(overview.RegistryError)
	}
	return overview.State, err
}

// throughServer shows the server's plan and, with --apply, asks for a promotion.
func (f *promoteFlags) throughServer(cmd *cobra.Command) error {
	request := &resource.Promotion{Header: resource.Named(f.set.namespace(), ""), Spec: resource.PromotionSpec{
		TrackSetRef: resource.LocalRef{Name: f.set.name}, Version: f.version, Reason: f.reason,
		Tracks: slices.Collect(strings.FieldsSeq(strings.ReplaceAll(f.selected, ",", " "))),
	}}
	// latest is planned under the lock, when its image may have come.
	if !f.apply || !request.OnlyLatest() {
		var report tracks.Report
		if err := f.set.read(cmd.Context(), "plan", f.selected, &report); err != nil {
			return err
		}
		if report.Error != "" {
			return errors.New(report.Error)
		}
		printTrackWarnings(cmd, report.Warnings...)
		report.WriteText(f.lines(cmd))
		if !f.apply {
			return f.report(cmd, report)
		}
		request.Spec.Plan = report.Record()
	}
	client, err := f.set.client()
	if err != nil {
		return err
	}
	return f.submit(cmd, client, request)
}

func (f *promoteFlags) submit(cmd *cobra.Command, client *apiclient.Client, request *resource.Promotion) error {
	results, err := client.Apply(cmd.Context(), false, request)
	if err != nil {
		return err
	}
	result := results[0]
	if f.output != "json" {
		err = printResults(cmd, false, result)
	} else if result.Status == resource.Failed {
		err = errors.New(result.Error)
	}
	var ended *resource.Promotion
	if result.Status == resource.Created {
		if ended, err = awaitPromotion(cmd, client, result.Ref()); err != nil {
			return fmt.Errorf("%s goes on, but cannot be followed: %w", result.Ref(), err)
		}
		printTrackWarnings(cmd, ended.Status.Warnings...)
		err = tracks.WriteOutcome(f.lines(cmd), ended)
	}
	if f.output != "json" {
		return err
	}
	return errors.Join(err, writeJSON(cmd.OutOrStdout(), struct {
		Result    resource.Result     `json:"result"`
		Promotion *resource.Promotion `json:"promotion,omitempty"`
	}{result, ended}))
}

func awaitPromotion(cmd *cobra.Command, client *apiclient.Client, ref resource.Ref) (*resource.Promotion, error) {
	said := ""
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		current, err := resource.Get[resource.Promotion](cmd.Context(), client, ref.Namespace, ref.Name)
		if err != nil || current.Finished() {
			return current, err
		}
		if message := current.Status.Condition(resource.Promoted).Message; message != said && message != "" {
			said = message
			cmd.PrintErrln("waiting:", message)
		}
		select {
		case <-cmd.Context().Done():
			return nil, cmd.Context().Err()
		case <-time.After(wait):
		}
	}
}
