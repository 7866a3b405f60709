// One test file for all the suites, since Jest loads and warms up the charms anew for each file.
import './suites/cni-resource.js';
import './suites/containerd.js';
import './suites/editions.js';
import './suites/pod-network.js';
