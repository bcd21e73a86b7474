printf 'day,city,amount\n2024-01-01,Cork,12.5\n' > orders.csv
