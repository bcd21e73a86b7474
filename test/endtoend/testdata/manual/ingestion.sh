printf 'time,city\n2024-01-01,Cork\n' > january.csv
echo '{"time": "2024-02-01", "city": "Galway"}' | gzip > february.json.gz
