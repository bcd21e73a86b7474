package kafka

import (
	"regexp"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/ogham-db/ogham/internal/errs"
)

const jaasOptionPattern = `([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s"';]+))`

var (
	jaasOption = regexp.MustCompile(jaasOptionPattern)
	jaasEntry  = regexp.MustCompile(`^([\w.]+)\s+(?i:required|requisite|sufficient|optional)((?:\s+` + jaasOptionPattern + `)*)\s*;?$`)
	jaasModule = regexp.MustCompile(`\.(Plain|Scram)LoginModule$`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

func parseSASL(p properties) (sasl.Mechanism, error) {
	if p["sasl.mechanism"] == "" {
		p["sasl.mechanism"] = "GSSAPI" // Kafka's default; guessing PLAIN could send a password in the clear
	}
	name, err := p.choose("sasl.mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	if err != nil {
		return nil, err
	}
	username, password, err := parseJAAS(p.take("sasl.jaas.config"))
	if err != nil {
		return nil, err
	}
	algorithm := scram.SHA256
	switch name {
	case "PLAIN":
		return plain.Mechanism{Username: username, Password: password}, nil
	case "SCRAM-SHA-512":
		algorithm = scram.SHA512
	}
	mechanism, err := scram.Mechanism(algorithm, username, password)
	if err != nil { // not wrapped: it quotes the password
		return nil, errs.Invalid("the username or password in sasl.jaas.config has characters that SCRAM does not allow")
	}
	return mechanism, nil
}

func parseJAAS(config string) (username, password string, err error) {
	entry := jaasEntry.FindStringSubmatch(config)
	if entry == nil {
		return "", "", errs.Invalid(`sasl.jaas.config must have the form: org.apache.kafka.common.security.plain.PlainLoginModule required username="..." password="...";`)
	}
	if !jaasModule.MatchString(entry[1]) {
		return "", "", errs.New(errs.Unsupported, "the login module %s in sasl.jaas.config is not supported; use PlainLoginModule or ScramLoginModule", entry[1])
	}
	for _, option := range jaasOption.FindAllStringSubmatch(entry[2], -1) {
		value := jaasEscape.ReplaceAllString(option[2]+option[3], "$1") + option[4]
		switch option[1] {
		case "username":
			username = value
		case "password":
			password = value
		case "serviceName": // only Kerberos reads it
		default:
			return "", "", errs.New(errs.Unsupported, "the option %s in sasl.jaas.config is not supported", option[1])
		}
	}
	if username == "" || password == "" {
		return "", "", errs.Invalid("sasl.jaas.config needs a username and a password")
	}
	return username, password, nil
}
