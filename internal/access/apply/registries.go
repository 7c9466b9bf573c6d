package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const registryTimeout = 30 * time.Second

// findImages looks up those that the write adds.
func findImages(ctx context.Context, reader authz.Reader, images ImageFinder, write *Write) error {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	known := resource.NeedsOf(write.Previous).Images
	for _, image := range resource.NeedsOf(write.Object).Images {
		if slices.Contains(known, image) {
			continue
		}
		repository, err := resource.RepositoryOfImage(image)
		if err != nil {
			return resource.Invalidf("%w", err)
		}
		// The server is about to call that host, with its own login.
		use := authz.UseRegistry(write.Object.Head().Metadata.Namespace, repository)
		if err := authz.Review(ctx, reader, write.Subject, use); err != nil {
			return err
		}
		exists, err := images.Exists(ctx, image)
		if err != nil {
			return fmt.Errorf("look for %s: %w", image, err)
		}
		if !exists {
			return resource.Invalidf("image %s does not exist; push it, or correct its name", image)
		}
	}
	return nil
}
