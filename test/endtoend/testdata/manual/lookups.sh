printf 'code,name\nie,Ireland\n' > countries.csv
