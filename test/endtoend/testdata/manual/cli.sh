printf 'day,city,amount\n2024-01-01,Cork,12.5\n' > orders.csv
mkdir logs && echo '{"time": "2024-01-01T10:00:00Z", "message": "hello"}' | gzip > logs/a.json.gz
printf '#!/bin/sh\necho day,amount; echo 02/03/2024,5\n' > export.sh && chmod +x export.sh
