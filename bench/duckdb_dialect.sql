-- Druid's names for functions that DuckDB has under others.
CREATE MACRO bitwise_and(a, b) AS a & b;
CREATE MACRO bitwise_xor(a, b) AS xor(a, b);
CREATE MACRO time_format(t, pattern) AS strftime(t, replace(replace(pattern, 'yyyy-MM-dd', '%Y-%m-%d'), 'HH:mm:ss', '%H:%M:%S'));
CREATE MACRO to_json_string(x) AS to_json(x)::VARCHAR;
CREATE MACRO millis_to_timestamp(n) AS n;
CREATE MACRO latest_by(x, t) AS arg_max(x, t);
CREATE MACRO ipv4_parse(ip) AS
  split_part(ip, '.', 1)::BIGINT * 16777216 + split_part(ip, '.', 2)::BIGINT * 65536 + split_part(ip, '.', 3)::BIGINT * 256 + split_part(ip, '.', 4)::BIGINT;
