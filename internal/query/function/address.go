package function

import (
	"math"
	"net/netip"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	Addresses.define("IPV4_PARSE", "ipv4_parse", "address each", "An IPv4 address as a number; null if it is not one.", (*call).ipv4Argument)
	Addresses.define("IPV4_STRINGIFY", "ipv4_stringify", "address each", "An IPv4 address as dotted text; null if it is not one.",
		func(c *call) (*expr.Expr, error) {
			number, err := c.ipv4Argument()
			if err != nil {
				return nil, err
			}
			return expr.Call(c.name, types.String, writer1(func(dst []byte, x int64) ([]byte, error) { return ipv4Of(x).AppendTo(dst), nil }), number), nil
		})
	Addresses.define("IPV4_MATCH", "ipv4_match", "address each, subnet text", "Whether an IPv4 address is in a subnet such as 10.0.0.0/8.", bindSubnet(32))
	Addresses.define("IPV6_MATCH", "ipv6_match", "address text, subnet text", "Whether an IPv6 address is in a subnet such as fe80::/10.", bindSubnet(128))
}

func isIPv4Number(x int64) bool { return x >= 0 && x <= math.MaxUint32 }

func ipv4Of(x int64) netip.Addr {
	return netip.AddrFrom4([4]byte{byte(x >> 24), byte(x >> 16), byte(x >> 8), byte(x)})
}

// ipv4Argument reads the first argument, which is text or a number, as a number.
func (c *call) ipv4Argument() (*expr.Expr, error) {
	k := partial(func(x int64) (int64, bool) { return x, isIPv4Number(x) })
	if c.args[0].Type != types.Long {
		if err := c.coerce(0, kinds["text"]); err != nil {
			return nil, err
		}
		k = partial(func(text string) (int64, bool) {
			address, _ := netip.ParseAddr(text) // what fails is not Is4
			if !address.Is4() {
				return 0, false
			}
			b := address.As4()
			return int64(b[0])<<24 | int64(b[1])<<16 | int64(b[2])<<8 | int64(b[3]), true
		})
	}
	return expr.Call("IPV4_PARSE", types.Long, k, c.args[0]), nil
}

func bindSubnet(bits int) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		isNumber := c.args[0].Type == types.Long
		if !isNumber {
			if err := c.coerce(0, kinds["text"]); err != nil {
				return nil, err
			}
		}
		return c.specialise(types.Boolean, func(settings []any) (*expr.Kernel, error) {
			text := settings[0].(string)
			subnet, err := netip.ParsePrefix(text)
			if single, singleErr := netip.ParseAddr(text); singleErr == nil {
				subnet, err = single.Prefix(single.BitLen())
			}
			switch {
			case err != nil || subnet.Addr().BitLen() != bits:
				return nil, errs.Invalid("[%s] is not a subnet of %d-bit addresses in CIDR form", text, bits)
			case isNumber:
				return predicate(func(x int64) bool { return isIPv4Number(x) && subnet.Contains(ipv4Of(x)) }), nil
			}
			return predicate(func(text string) bool {
				address, err := netip.ParseAddr(text)
				return err == nil && subnet.Contains(address)
			}), nil
		})
	}
}
