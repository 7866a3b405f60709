import { defineCharm } from 'charmkit';
import { provideCertificates, tlsCertificates } from 'charmkit/interfaces';

export default defineCharm({
  name: 'authority',
  summary: 'A self-signed CA',
  description: 'Signs the certificates that related units ask for.',
  provides: { certificates: { interface: tlsCertificates } },
  observe: (context) => provideCertificates(context, 'certificates'),
  plan: ({ facts }) => facts.plan,
});
