// One test file for all the suites, since Jest loads and warms up the charms anew for each file.
import './suites/addons.js';
import './suites/changes.js';
import './suites/cloud-controllers.js';
import './suites/external-provider.js';
import './suites/juju-faults.js';
import './suites/mismatches.js';
import './suites/options.js';
import './suites/orders.js';
import './suites/previews.js';
import './suites/quorum.js';
import './suites/reloader.js';
import './suites/service-range.js';
import './suites/upgrade.js';
