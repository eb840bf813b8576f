<?xml version="1.0"?>
<rss version="2.0"><channel><title>The Coast Courier</title>
<item>
  <title>Floods close the coast railway</title>
  <description>Floods washed away part of the coast railway overnight and left three villages without a road. Rescuers took forty people from their homes by boat. The line will stay shut for at least a month while the embankment is rebuilt.</description>
</item>
<item>
  <title>Tidal turbines pass their first winter</title>
  <description>Four turbines on the seabed off Orkney made electricity through every storm of the winter, their operator said on Tuesday. The array now supplies about two thousand homes with renewable energy. Engineers will lift one machine in May to look for wear on its blades.</description>
</item>
<item>
  <title>Night clinic halves waits at the hospital</title>
  <description>A clinic run by nurses has halved the time that patients wait in the emergency department at night. It treats sprains, cuts and infections without a doctor. The hospital will keep it open for another year and hire six more nurses.</description>
</item>
<item>
  <title>Central bank holds interest rates</title>
  <description>The central bank left interest rates unchanged and said that inflation was slowing faster than it had forecast. Shares rose and bond yields fell. Investors now expect a cut before the summer, though two members of the committee voted for a rise.</description>
</item>
</channel></rss>
