// Package browser tests the pages of `signalbox demo --serve` and `signalbox setup` in headless Chromium.
package browser

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

// screenshots names a directory that gets a picture of every page.
const screenshots = "SIGNALBOX_TEST_SCREENSHOTS"

// tab is a browser with one tab, on one site.
type tab struct {
	*testing.T
	browser context.Context
	site    string
}

func chromium(t *testing.T) string {
	return testenv.Tool(t, "chromium", "chromium-browser", "google-chrome")
}

func openBrowser(t *testing.T, program, site string, more ...chromedp.ExecAllocatorOption) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(testenv.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	t.Cleanup(stop)
	browser, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return tab{t, browser, site}
}

func (b tab) run(name string, test func(b tab)) {
	b.Run(name, func(t *testing.T) { test(tab{t, b.browser, b.site}) })
}

func ask[T any](b tab, action chromedp.Action[T]) T {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.browser, testenv.Patience)
	defer cancel()
	answer, err := chromedp.Run(ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return answer
}

func evaluate[T any](b tab, format string, args ...any) T {
	b.Helper()
	return ask(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

// follow does something that loads a page, and returns that page's status.
func (b tab) follow(action chromedp.Action[chromedp.Void]) int {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.browser, testenv.Patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return int(response.Status)
}

func (b tab) mustFollow(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	if status := b.follow(action); status != http.StatusOK {
		b.Fatalf("status %d:\n%s", status, b.text())
	}
}

func (b tab) visit(path string) {
	b.Helper()
	b.mustFollow(chromedp.Navigate(b.site + path))
}

// awaits loads a page until an expression holds there.
func (b tab) awaits(path, format string, args ...any) {
	b.Helper()
	testenv.Eventually(b, fmt.Sprintf(format, args...), func() bool {
		b.visit(path)
		return evaluate[bool](b, format, args...)
	})
}

// comesToShow waits for the page to bring itself to show a text.
func (b tab) comesToShow(text string) {
	b.Helper()
	testenv.Eventually(b, "the page to show "+text, func() bool { return strings.Contains(b.text(), text) })
}

func (b tab) click(selector string) {
	b.Helper()
	ask(b, chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) enter(selector, text string) {
	b.Helper()
	ask(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (b tab) holds(format string, args ...any) {
	b.Helper()
	if !evaluate[bool](b, "!!("+format+")", args...) {
		b.Errorf("%s does not hold in:\n%s", fmt.Sprintf(format, args...), b.text())
	}
}

// isRefused presses a button, and expects a status and some texts.
func (b tab) isRefused(button string, status int, texts ...string) {
	b.Helper()
	if got := b.follow(chromedp.Click(b.find("button", button))); got != status {
		b.Errorf("got the status %d, want %d:\n%s", got, status, b.text())
	}
	b.shows(texts...)
}

// withoutScripts is for the length of a test.
func (b tab) withoutScripts() {
	disable := func(off bool) {
		params := emulation.SetScriptExecutionDisabledParams{Value: off}
		if _, err := chromedp.Call(b.browser, emulation.SetScriptExecutionDisabled, params); err != nil {
			b.Error(err)
		}
	}
	disable(true)
	b.Cleanup(func() { disable(false) })
}

// press clicks the first link or button that can be seen and holds a text.
func (b tab) press(text string) {
	b.Helper()
	b.mustFollow(chromedp.Click(b.find("a, button", text)))
}

func (b tab) find(selector, text string) chromedp.JSPath {
	b.Helper()
	path := fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.innerText.includes(%q))`, selector, text)
	if !evaluate[bool](b, "!!%s", path) {
		b.Fatalf("no %s says %q in:\n%s", selector, text, b.text())
	}
	return chromedp.JSPath(path)
}

// link is the address of the link that press would click.
func (b tab) link(text string) string {
	b.Helper()
	return evaluate[string](b, `%s.getAttribute("href")`, b.find("a", text))
}

func (b tab) text() string { return evaluate[string](b, "document.body.innerText") }

func (b tab) shows(texts ...string) {
	b.Helper()
	page := b.text()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			b.Errorf("no %q in:\n%s", text, page)
		}
	}
}

func (b tab) hides(texts ...string) {
	b.Helper()
	page := b.text()
	for _, text := range texts {
		if strings.Contains(page, text) {
			b.Errorf("%q is in:\n%s", text, page)
		}
	}
}

func (b tab) emulate(width int64, scheme string) {
	b.Helper()
	ask(b, chromedp.EmulateViewport(width, 720))
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.browser, emulation.SetEmulatedMedia, media); err != nil {
		b.Fatal(err)
	}
}

func (b tab) photograph(name string) {
	b.Helper()
	if dir := os.Getenv(screenshots); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), ask(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
			b.Fatal(err)
		}
	}
}
