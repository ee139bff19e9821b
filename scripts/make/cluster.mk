CLUSTER_PACKAGES := openssh-server openssh-client slurm-wlm munge openmpi-bin mpich

.PHONY: test-cluster

test-cluster: test-packages ## Test over sshd, Slurm, Open MPI and MPICH, as root; CLUSTER_RUN=REGEX narrows the cases
	@scripts/install-packages.sh $(CLUSTER_PACKAGES)
	DTESTX_TEST_LIMIT=1h $(GO) test -tags cluster -count=1 -v -timeout 90m ./internal/test/clustertest
