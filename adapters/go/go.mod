module tailproof.example/mirror

go 1.19
