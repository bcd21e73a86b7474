printf 'currency,rate,since\nEUR,1.1,2024-01-01\n' > rates.csv
