package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/external"
)

const maxPEMFileBytes = 4 << 20

var pemBlock = regexp.MustCompile(`(-----BEGIN [A-Z ]+-----)([A-Za-z0-9+/=\s]+)(-----END [A-Z ]+-----)`)

func parseTLS(p properties) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if _, err := p.choose("ssl.protocol", "TLSv1.3", "TLSv1.2", "TLS"); err != nil {
		return nil, err
	}
	if enabled := splitList(p.take("ssl.enabled.protocols")); len(enabled) > 0 && !slices.Contains(enabled, "TLSv1.2") {
		if !slices.Contains(enabled, "TLSv1.3") {
			return nil, errs.New(errs.Unsupported, "ssl.enabled.protocols must include TLSv1.2 or TLSv1.3")
		}
		config.MinVersion = tls.VersionTLS13
	}

	trusted, err := takePEM(p, "ssl.truststore", "certificates")
	if err != nil {
		return nil, err
	}
	if trusted != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(trusted) {
			return nil, errs.Invalid("ssl.truststore holds no valid certificate")
		}
	}

	identity, err := takePEM(p, "ssl.keystore", "certificate.chain", "key")
	if err != nil {
		return nil, err
	}
	if p.take("ssl.key.password") != "" {
		return nil, errs.New(errs.Unsupported, "ssl.key.password is not supported; give the private key unencrypted")
	}
	if identity != nil {
		certificate, err := tls.X509KeyPair(identity, identity)
		if err != nil {
			return nil, errs.Invalid("ssl.keystore needs a certificate and its private key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}

	const identification = "ssl.endpoint.identification.algorithm"
	if value, set := p[identification]; set && value == "" {
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyChainOnly(config.RootCAs)
	}
	_, err = p.choose(identification, "https")
	return config, err
}

// verifyChainOnly checks a broker's certificate but not its name, which is what Kafka's empty setting asks for.
func verifyChainOnly(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

// takePEM gathers a store's PEM blocks from its file and its inline properties. It returns nil if none is set.
func takePEM(p properties, store string, inline ...string) ([]byte, error) {
	if _, err := p.choose(store+".type", "PEM"); err != nil {
		return nil, err
	}
	var text string
	for _, name := range inline {
		text += p.take(store + "." + name)
	}
	path := p.take(store + ".location")
	if path == "" && text == "" {
		return nil, nil
	}
	if path != "" {
		contents, err := readPEMFile(path)
		if err != nil {
			return nil, errs.Invalid("%s.location: %w", store, err)
		}
		text += string(contents)
	}
	// Kafka accepts blocks folded onto one line, as they are in a properties file. Go does not.
	var blocks []byte
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, block[1]+"\n"+strings.Join(strings.Fields(block[2]), "\n")+"\n"+block[3]+"\n"...)
	}
	if blocks == nil {
		return nil, errs.New(errs.Unsupported, "%s is not in PEM form; JKS and PKCS12 stores are not supported", store)
	}
	return blocks, nil
}

func readPEMFile(path string) ([]byte, error) {
	file, err := external.NewFiles().Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	contents, err := io.ReadAll(io.LimitReader(file, maxPEMFileBytes+1))
	if len(contents) > maxPEMFileBytes {
		return nil, errs.Invalid("%s is larger than %d bytes", path, maxPEMFileBytes)
	}
	return contents, err
}
