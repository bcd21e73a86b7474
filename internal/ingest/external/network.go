package external

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

const (
	connectTimeout = 10 * time.Second
	replyTimeout   = 2 * time.Minute
	maxRedirects   = 10
)

// metadataAddresses are those of AWS over IPv6, Azure, GCP over IPv6 and Alibaba that are not link-local.
var metadataAddresses = []netip.Addr{
	netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd00:ec2::23"), netip.MustParseAddr("168.63.129.16"),
	netip.MustParseAddr("fd20:ce::254"), netip.MustParseAddr("100.100.100.200"),
}

// dialer connects to the very addresses that it checked, so a name cannot change its meaning in between.
type dialer struct {
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
}

var systemDialer = dialer{net.DefaultResolver.LookupNetIP, (&net.Dialer{Timeout: connectTimeout}).DialContext}

// Dial opens a TCP connection to anything but a link-local or metadata address.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return systemDialer.dial(ctx, network, address)
}

func (d dialer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	found, err := d.resolve(ctx, "ip", host)
	for _, ip := range found {
		if ip = ip.Unmap().WithZone(""); ip.IsLinkLocalUnicast() || ip.IsMulticast() || slices.Contains(metadataAddresses, ip) {
			return nil, errs.Invalid("[%s] has the address %s, which is refused: link-local and metadata addresses give out the server's credentials", host, ip)
		}
	}
	for _, ip := range found {
		var conn net.Conn
		if conn, err = d.connect(ctx, "tcp", net.JoinHostPort(ip.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// Client is for every request that a spec directs. It uses no proxy, which would do the dialling itself.
var Client = systemDialer.client()

func (d dialer) client() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext: d.dial, DisableCompression: true,
			TLSHandshakeTimeout: connectTimeout, ResponseHeaderTimeout: replyTimeout, IdleConnTimeout: time.Minute,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) >= maxRedirects {
				return errs.Invalid("there are more than %d redirects", maxRedirects)
			}
			if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
				for name := range next.Header {
					if name != "Range" && name != "If-Range" { // any other may hold a key that was meant for the first host
						delete(next.Header, name)
					}
				}
			}
			return nil
		},
	}
}

// ShownURL leaves out the parts of a URL that can be credentials.
func ShownURL(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

// WithoutURL takes the URL, which may be signed, out of a client's error.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
